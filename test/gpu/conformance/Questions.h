// Questions about a driver that its documentation leaves open.
// hardware-questions and hip-hardware-questions print the answers; they are
// observations, so none of them is a failure.

#ifndef GANTRY_TEST_GPU_CONFORMANCE_QUESTIONS_H
#define GANTRY_TEST_GPU_CONFORMANCE_QUESTIONS_H

#include <functional>
#include <string>
#include <vector>

namespace gantry::direct {

struct Question {
  std::string text;
  /// Runs in a process of its own.
  std::function<std::string()> answer;
};

/// Those of the vendor that the program is linked for.
std::vector<Question> allQuestions();
std::vector<Question> sparseQuestions();

inline std::string yesOrNo(bool yes) { return yes ? "yes" : "no"; }

} // namespace gantry::direct

#endif // GANTRY_TEST_GPU_CONFORMANCE_QUESTIONS_H
