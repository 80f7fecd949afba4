// Questions about a driver that its documentation leaves open.
// hardware-questions prints the answers; they are observations, so none of them
// is a failure.

#ifndef GANTRY_TEST_GPU_CONFORMANCE_QUESTIONS_H
#define GANTRY_TEST_GPU_CONFORMANCE_QUESTIONS_H

#include <functional>
#include <string>
#include <vector>

namespace gantry::direct {

struct Question {
  std::string text;
  /// Runs in a process of its own, with device 0's context current.
  std::function<std::string()> answer;
};

std::vector<Question> driverQuestions();
std::vector<Question> sparseQuestions();

inline std::string yesOrNo(bool yes) { return yes ? "yes" : "no"; }

} // namespace gantry::direct

#endif // GANTRY_TEST_GPU_CONFORMANCE_QUESTIONS_H
