// Maps the public name of each option to the function that parses its value.

#include "engine/target/Options.h"

#include "runtime/support/Error.h"
#include "runtime/support/process/Settings.h"

namespace gantry::engine {
namespace {

using Text = std::string_view;

/// Returns the index of `value` among `words`. If it is absent, this throws the
/// end of a sentence that Options::set begins with name='value'.
size_t position(Text value, std::initializer_list<Text> words) {
  const auto *found = std::ranges::find(words, value);
  if (found == words.end())
    fail("is not understood; use one of: ", join(words, ", "));
  return found - words.begin();
}

Text oneOf(Text value, std::initializer_list<Text> words) {
  return words.begin()[position(value, words)];
}

template <auto Member>
void text(Options &options, Text value) {
  options.*Member = value;
}

/// Sets an option that is written into a pass pipeline, where it must stay one
/// word.
template <auto Member>
void word(Options &options, Text value) {
  if (value.find_first_of(" \t\n{}()[]\"'=") != Text::npos)
    fail("is not a name");
  options.*Member = value;
}

template <auto Member>
void flag(Options &options, Text value) {
  options.*Member = position(value, {"0", "1"}) == 1;
}

template <auto Member>
void item(Options &options, Text value) {
  if (!value.empty())
    (options.*Member).emplace_back(value);
}

struct Row {
  const char *name;
  void (*parse)(Options &, Text);
};

constexpr Row kTable[] = {
    {"target",
     [](Options &o, Text v) {
       o.target = targetNamed(v);
       if (!o.target)
         fail("is not understood; use one of: ",
              listTargets(&Target::name, ", "));
     }},
    {"chip", word<&Options::chip>},
    {"features", word<&Options::features>},
    {"format",
     [](Options &o, Text v) {
       o.format = oneOf(v, {"llvm", "isa", "bin", "fatbin"});
     }},
    {"toolkit", text<&Options::toolkit>},
    {"opt-level",
     [](Options &o, Text v) {
       o.optLevel = position(v, {"0", "1", "2", "3"});
     }},
    {"line-tables", flag<&Options::lineTables>},
    {"check", flag<&Options::check>},
    {"profile", text<&Options::profile>},
    {"enable-gpu-libgen", flag<&Options::gpuLibgen>},
    {"march", text<&Options::hostArch>},
    {"mcpu", text<&Options::hostCpu>},
    {"mattr", item<&Options::hostFeatures>},
    {"entry", text<&Options::entry>},
    {"entry-point-result",
     [](Options &o, Text v) {
       o.entryResult = oneOf(v, {"void", "i32", "i64", "f32", "f64", "any"});
     }},
    {"time-kernels", flag<&Options::timeKernels>},
    {"callable", flag<&Options::callable>},
    {"shared-libs", item<&Options::sharedLibs>},
    {"default-libs", flag<&Options::defaultLibs>},
    {"load-dialect-plugin", item<&Options::dialectPlugins>},
    {"load-pass-plugin", item<&Options::passPlugins>},
    {"pass-pipeline", text<&Options::passPipeline>},
    {"link-nested-modules", flag<&Options::linkNestedModules>},
    {"implicit-module", flag<&Options::implicitModule>},
};

} // namespace

bool Options::isChecked() const { return check || settings().check; }

bool Options::isProfiled() const {
  return !profile.empty() || !settings().profile.empty();
}

void Options::set(std::string_view name, std::string_view value) {
  const Row *row = std::ranges::find(kTable, name, &Row::name);
  if (row == std::end(kTable))
    fail("there is no option '", name, '\'');
  try {
    row->parse(*this, value);
  } catch (const Error &error) {
    fail(name, "='", value, "' ", error.what());
  }
}

} // namespace gantry::engine
