// Implements gantry-run, by turning its command line into calls of the engine.

#include "gantry/run.h"

#include "engine/target/Target.h"
#include "gantry/engine.h"
#include "runtime/support/Error.h"
#include "runtime/support/os/System.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/Output.h"
#include "runtime/support/process/Settings.h"
#include "runtime/trace/FileName.h"
#include "tools/run/Invocation.h"

#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <unistd.h>

using namespace gantry;
using gantry::engine::listTargets;
using gantry::engine::Target;
using gantry::run::ReportedError;
namespace cl = llvm::cl;

namespace {

using Text = cl::opt<std::string>;
using List = cl::list<std::string>;
using Flag = cl::opt<bool>;

enum class Level { O0, O1, O2, O3 };
enum class Emit { Nothing, Mlir, Llvm, Ptx, Isa };

struct Flags {
  cl::OptionCategory category{"gantry-run's options"};
  cl::cat ours{category};

  Text input{cl::Positional, cl::desc("[FILE.mlir]"), cl::init("-")};

  // LLVM's options do not copy their help texts.
  const std::string targetNames = listTargets(&Target::name, "|");
  const std::string chipHelp =
      concat("Such as ", listTargets(&Target::exampleChip, " or "),
             " (default: the device's)");
  const std::string toolkitHelp =
      concat("Where ", listTargets(&Target::title, " or "), " is installed");

  // These are the engine's options of the same names.
  Text target{"target", ours, cl::value_desc(targetNames),
              cl::desc("The GPU vendor (default: the one that is there)")};
  Text chip{"chip", ours, cl::value_desc("name"), cl::desc(chipHelp)};
  Text features{"features", ours, cl::value_desc("+a,-b"),
                cl::desc("Features of the chip, such as +ptx83")};
  Text format{"format", ours, cl::value_desc("llvm|isa|bin|fatbin"),
              cl::desc("The kernels' format (default: the device's choice)")};
  Text toolkit{"toolkit", ours, cl::value_desc("folder"),
               cl::desc(toolkitHelp)};
  Text march{"march", ours, cl::value_desc("name"),
             cl::desc("The host's architecture, which must be this machine's")};
  Text mcpu{"mcpu", ours, cl::value_desc("name"),
            cl::desc("The host's processor (default: this machine's)")};
  Text result{"entry-point-result", ours,
              cl::value_desc("void|i32|i64|f32|f64|any"),
              cl::desc("Check the result's type, and print the result")};
  Text passes{"pass-pipeline", ours, cl::value_desc("passes"),
              cl::desc("Passes to run before the rest are chosen")};
  List mattr{"mattr", ours, cl::CommaSeparated, cl::value_desc("+a,-b"),
             cl::desc("Features of the host's processor")};
  List libraries{"shared-libs", ours, cl::CommaSeparated,
                 cl::value_desc("files"),
                 cl::desc("Libraries to search before Gantry's")};
  List dialectPlugins{"load-dialect-plugin", ours, cl::value_desc("file"),
                      cl::desc("Load dialects from a plugin")};
  List passPlugins{"load-pass-plugin", ours, cl::value_desc("file"),
                   cl::desc("Load passes from a plugin")};

  Text entry{"e", ours, cl::init("main"), cl::value_desc("function"),
             cl::desc("The function to call (default: main)")};
  cl::opt<Level> level{ours, cl::init(Level::O2),
                       cl::desc("Optimisation level"),
                       cl::values(clEnumValN(Level::O0, "O0", "None"),
                                  clEnumValN(Level::O1, "O1", "Some"),
                                  clEnumValN(Level::O2, "O2", "The default"),
                                  clEnumValN(Level::O3, "O3", "The most"))};
  Flag lineTables{"g", ours, cl::desc("Add debug information, for gdb")};
  Flag checks{"check", ours,
              cl::desc("Find bad accesses, races and deadlocks, on the CPU")};
  Text findings{"findings", ours, cl::value_desc("file"),
                cl::desc("Check, and write what is found as JSON")};
  Text profile{"profile", ours, cl::value_desc("file"),
               cl::desc("Count sectors and bank conflicts, as HTML or .json")};
  Flag gpuLibgen{"enable-gpu-libgen", ours,
                 cl::desc("Give products of sparse tensors to cuSPARSE")};
  Flag noDefaultLibs{"no-default-libs", ours,
                     cl::desc("Load no library but those of --shared-libs")};
  Flag linkNestedModules{"link-nested-modules", ours,
                         cl::desc("Link nested modules into the outer one")};
  Flag noImplicitModule{"no-implicit-module", ours,
                        cl::desc("Do not put a module around the input")};

  List inputs{"input", ours, cl::value_desc("@file.npy|2x3xf32=1"),
              cl::desc("The function's next argument")};
  List outputs{"output", ours, cl::value_desc("@file.npy|-"),
               cl::desc("Write or print its next output")};
  List expectedOutputs{"expected-output", ours,
                       cl::value_desc("@file.npy|2x3xf32=1"),
                       cl::desc("What its next output must be")};
  cl::opt<double> rtol{"rtol", ours, cl::init(run::Tolerance().relative),
                       cl::desc("Its relative tolerance (default: 1e-5)")};
  cl::opt<double> atol{"atol", ours, cl::init(run::Tolerance().absolute),
                       cl::desc("Its absolute tolerance (default: 1e-8)")};

  Flag printPipeline{"print-pipeline", ours,
                     cl::desc("Print the passes that would run, and stop")};
  cl::opt<Emit> emit{
      "emit", ours, cl::desc("Print a stage of the program, and stop"),
      cl::values(
          clEnumValN(Emit::Mlir, "mlir", "Lowered, for mlir-runner"),
          clEnumValN(Emit::Llvm, "llvm", "The host's LLVM IR"),
          clEnumValN(Emit::Ptx, "ptx", "The kernels' PTX"),
          clEnumValN(Emit::Isa, "isa", "Their assembly, for any target"))};
  Text output{"o", ours, cl::value_desc("file"),
              cl::desc("Write an executable, or what would be printed")};
  cl::opt<unsigned> repeat{"repeat", ours, cl::init(1), cl::value_desc("N"),
                           cl::desc("Run N times, and time each kernel")};
  Flag dumpObject{"dump-object-file", ours,
                  cl::desc("Also write the host code's object file")};
  Text objectName{"object-filename", ours, cl::value_desc("file"),
                  cl::desc("Where to write that (default: FILE.mlir.o)")};
  Flag hostSupportsJit{"host-supports-jit", ours, cl::Hidden};

  bool timed() const { return repeat.getNumOccurrences() != 0; }

  bool checked() const { return checks || findings.getNumOccurrences() != 0; }

  bool passesArrays() const {
    return !inputs.empty() || !outputs.empty() || !expectedOutputs.empty();
  }

  /// The engine's name for the text to print, or null.
  const char *text() const {
    constexpr const char *kinds[] = {nullptr, "mlir", "llvm", "isa", "isa"};
    return printPipeline ? "pipeline"
                         : kinds[static_cast<int>(emit.getValue())];
  }
};

void check(int result) {
  if (result != 0)
    throw ReportedError();
}

void checkArrayFlags(const Flags &flags) {
  if (flags.passesArrays() && (flags.text() || !flags.output.empty()))
    fail("--input, --output and --expected-output run the program, which -o, "
         "--emit and --print-pipeline do not");
  if (flags.passesArrays() && !flags.result.empty() && flags.result != "any")
    fail("--entry-point-result is for a run with no --input, --output or "
         "--expected-output");
  for (const cl::opt<double> *flag : {&flags.rtol, &flags.atol}) {
    if (!std::isfinite(*flag) || *flag < 0)
      fail("--", flag->ArgStr.str(), " must be finite, and 0 or more");
    if (flag->getNumOccurrences() && flags.expectedOutputs.empty())
      fail("--", flag->ArgStr.str(), " needs an --expected-output");
  }
}

void checkFlags(const Flags &flags) {
  checkArrayFlags(flags);
  if (flags.repeat == 0)
    fail("--repeat must be 1 or more");
  if (flags.timed() && (flags.text() || !flags.output.empty()))
    fail("--repeat runs the program, which -o, --emit and --print-pipeline "
         "do not");
  for (const Text *file : {&flags.findings, &flags.profile}) {
    if (file->getNumOccurrences() && trim(*file).empty())
      fail("--", file->ArgStr.str(), " needs the name of a file");
    if (!file->empty() && (flags.text() || !flags.output.empty()))
      fail("--", file->ArgStr.str(),
           " runs the program, which -o, --emit and --print-pipeline do not");
  }
  if (flags.printPipeline && flags.emit != Emit::Nothing)
    fail("--print-pipeline and --emit each print and stop; choose one");
  if (flags.output == "-" && !flags.text())
    fail("an executable cannot go to stdout; give -o a file, or add --emit");
  if (const Target *target = engine::targetNamed(flags.target.getValue());
      flags.emit == Emit::Ptx && target && target->name != "cuda")
    fail("PTX is for --target=cuda; --emit=isa prints ", target->maker,
         "'s assembly");
  if (flags.emit >= Emit::Ptx && !flags.format.empty() && flags.format != "isa")
    fail("--format=", flags.format.getValue(), " has no assembly to print");
  for (const Text *file :
       {&flags.output, &flags.objectName, &flags.findings, &flags.profile})
    if (llvm::sys::fs::equivalent(flags.input, *file))
      fail("the output would overwrite the input '", file->getValue(), '\'');
  if (flags.input == "-" && !flags.input.getNumOccurrences() &&
      isatty(STDIN_FILENO))
    fail("no input: name an MLIR file, or pipe one in; --help says more");
}

void setOptions(GantryProgram *program, const Flags &flags) {
  const auto set = [&](llvm::StringRef name, const std::string &value) {
    check(gantryProgramSetOption(program, name.str().c_str(), value.c_str()));
  };
  for (const Text *flag : {&flags.target, &flags.chip, &flags.features,
                           &flags.format, &flags.toolkit, &flags.march,
                           &flags.mcpu, &flags.result, &flags.passes})
    if (flag->getNumOccurrences())
      set(flag->ArgStr, *flag);
  for (const List &flag :
       {std::cref(flags.mattr), std::cref(flags.libraries),
        std::cref(flags.dialectPlugins), std::cref(flags.passPlugins)})
    for (const std::string &item : flag)
      set(flag.ArgStr, item);
  set("opt-level", std::to_string(static_cast<int>(flags.level.getValue())));
  set("line-tables", flags.lineTables ? "1" : "0");
  set("check", flags.checked() && !flags.text() ? "1" : "0");
  set("enable-gpu-libgen", flags.gpuLibgen ? "1" : "0");
  set("default-libs", flags.noDefaultLibs ? "0" : "1");
  set("implicit-module", flags.noImplicitModule ? "0" : "1");
  set("link-nested-modules", flags.linkNestedModules ? "1" : "0");
  set("time-kernels", flags.timed() ? "1" : "0");
  if (flags.passesArrays())
    set("callable", "1");
  else if (!flags.text())
    set("entry", flags.entry);
  if (flags.emit >= Emit::Ptx)
    set("format", "isa");
  if (flags.emit == Emit::Ptx && flags.target.empty())
    set("target", "cuda");
}

void parse(GantryProgram *program, const std::string &path) {
  const auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    fail("cannot read the file '", path, "': ", file.getError().message());
  check(gantryProgramParse(program, (*file)->getBufferStart(),
                           (*file)->getBufferSize(),
                           (*file)->getBufferIdentifier().str().c_str()));
}

/// Keeps what the program printed before it crashed.
void reportCrashes() {
  static char stack[1 << 16];
  static std::array<const char *, NSIG> names;
  const stack_t spare = {
      .ss_sp = stack, .ss_flags = 0, .ss_size = sizeof stack};
  sigaltstack(&spare, nullptr);
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  action.sa_handler = [](int number) {
    std::signal(number, SIG_DFL);
    // The heap may be what is broken, so nothing is allocated.
    std::fflush(stdout);
    std::fprintf(stderr, "gantry: the host code crashed: %s\n", names[number]);
    std::raise(number);
  };
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
    names[number] = strsignal(number);
    sigaction(number, &action, nullptr);
  }
}

std::vector<std::string> valuesOf(const List &flag) {
  return {flag.begin(), flag.end()};
}

int runEntry(GantryProgram *program, const Flags &flags) {
  if (flags.passesArrays()) {
    run::Invocation invocation = {.source = flags.input,
                                  .entry = std::nullopt,
                                  .inputs = valuesOf(flags.inputs),
                                  .outputs = valuesOf(flags.outputs),
                                  .expectedOutputs =
                                      valuesOf(flags.expectedOutputs),
                                  .tolerance = {flags.rtol, flags.atol},
                                  .repeat = flags.repeat};
    if (flags.entry.getNumOccurrences())
      invocation.entry = flags.entry.getValue();
    return invocation.run(program);
  }
  int status = 0;
  for (unsigned run = 0; run < flags.repeat && status == 0; ++run)
    check(gantryProgramRun(program, &status));
  return status;
}

int act(GantryProgram *program, const Flags &flags) {
  if (flags.dumpObject) {
    const std::string path = flags.objectName.empty()
                                 ? flags.input + ".o"
                                 : flags.objectName.getValue();
    check(gantryProgramWriteFile(program, "object", path.c_str()));
  }
  if (flags.text() || !flags.output.empty()) {
    check(gantryProgramWriteFile(
        program, flags.text() ? flags.text() : "executable",
        flags.output.empty() ? "-" : flags.output.c_str()));
    return 0;
  }
  const int status = runEntry(program, flags);
  if (flags.timed()) {
    const char *table = gantryProgramGetText(program, "timings");
    check(table == nullptr);
    flushOutput();
    writeOutput(table, OutputStream::Err);
  }
  return status;
}

/// A kernel's bitcode may not name its chip, so this tells the CPU device, if
/// it can act as that chip and the user has not chosen one for it.
void passChipToCpuDevice(const std::string &chip) {
  const Target *target = engine::targetOfChip(chip);
  const char *setting = target ? target->cpuChipSetting : nullptr;
  if (!setting)
    return;
  std::vector<std::string> errors;
  parseSettings(
      [&](std::string_view name) {
        return name == setting ? chip.c_str() : nullptr;
      },
      errors);
  if (errors.empty())
    setenv(setting, chip.c_str(), /*overwrite=*/0);
}

/// The process has only this program, so the flags become its settings, which
/// reach every library. A GPU cannot check kernels, so it is not the default.
void passChecksToLibraries(const Flags &flags) {
  if (!flags.profile.empty()) {
    setenv("GANTRY_PROFILE", flags.profile.c_str(), /*overwrite=*/1);
    trace::discardEarlierRun(flags.profile);
  }
  if (!flags.checked())
    return;
  setenv("GANTRY_CHECK", "1", /*overwrite=*/1);
  if (!flags.findings.empty())
    setenv("GANTRY_FINDINGS", flags.findings.c_str(), /*overwrite=*/1);
  std::vector<std::string> errors;
  if (parseSettings(settingInEnvironment, errors).device ==
          DeviceChoice::Auto &&
      errors.empty())
    setenv("GANTRY_DEVICE", "cpu", /*overwrite=*/1);
}

constexpr const char *kSettingsHelp = R"(
SETTINGS, which are environment variables (gantry-info lists all of them):

  GANTRY_DEVICE=auto|gpu|cpu  Where kernels run (default: a GPU if there is one)
  GANTRY_CHECK=1              Find bad accesses, races and deadlocks
  GANTRY_PROFILE=<file>       Count how kernels use memory
  GANTRY_TRACE=<file>         Write a timeline for Perfetto
  GANTRY_GPU=<N>|rank         Which GPU to use
  GANTRY_THREADS=<N>          How many worker threads to use
  GANTRY_ON_ERROR=exit|abort|continue
                              What follows an error (default: exit)
)";

/// LLVM takes a word that begins with '@' for a file of more flags, so this
/// turns "--input @a.npy" into "--input=@a.npy".
std::vector<std::string> attachFileNames(int argc, char **argv) {
  std::vector<std::string> words;
  for (const llvm::StringRef word : llvm::ArrayRef(argv, argc))
    if (word.starts_with("@") && !words.empty() &&
        words.back().starts_with('-') &&
        llvm::is_contained({"input", "output", "expected-output"},
                           llvm::StringRef(words.back()).ltrim('-')))
      words.back() += '=' + word.str();
    else
      words.push_back(word.str());
  return words;
}

} // namespace

int gantryRunCommand(int argc, char **argv) {
  reserveStandardDescriptors();
  checkOutputAtExit(); // The program may call printf itself.
  Flags flags;
  mlir::registerAsmPrinterCLOptions();
  mlir::registerPassManagerCLOptions();
  cl::HideUnrelatedOptions(flags.category);
  cl::SetVersionPrinter([](llvm::raw_ostream &stream) {
    stream << "gantry-run " GANTRY_VERSION ", with MLIR " LLVM_VERSION_STRING
              "\n";
  });
  const cl::extrahelp settingsHelp(kSettingsHelp);
  const std::vector<std::string> words = attachFileNames(argc, argv);
  std::vector<const char *> pointers(words.size());
  std::ranges::transform(words, pointers.begin(), &std::string::c_str);
  cl::ParseCommandLineOptions(
      pointers.size(), pointers.data(),
      "Lowers an MLIR program for the device that is there, and runs it.\n");
  if (flags.hostSupportsJit)
    return std::puts("true") < 0;

  reportCrashes();
  try {
    checkFlags(flags);
    passChipToCpuDevice(flags.chip);
    passChecksToLibraries(flags);
    settings(); // A mistake in one is reported even if the program uses none.
    const std::unique_ptr<GantryProgram, void (*)(GantryProgram *)> program(
        gantryProgramCreate(nullptr, nullptr), gantryProgramDestroy);
    setOptions(program.get(), flags);
    parse(program.get(), flags.input);
    return act(program.get(), flags);
  } catch (const Error &error) {
    notify(error.what());
    return 1;
  } catch (const std::bad_alloc &) {
    notify("there is not enough memory");
    return 1;
  } catch (const ReportedError &) {
    return 1;
  }
}
