// Checks for what is wrong with files only when they are loaded together.

#include "tools/inspect/Checks.h"

#include "runtime/support/Text.h"
#include "tools/inspect/Names.h"

#include <unordered_map>

namespace gantry::inspect {
namespace {

void addOnce(Files &files, const File *file) {
  if (std::ranges::find(files, file) == files.end())
    files.push_back(file);
}

/// A copy of LLVM that the loader can see.
struct VisibleCopy {
  std::string_view version;
  bool isShared;
  /// The file that is or holds it, or that needs it in vain.
  const File *file;
  std::string_view missingName = {};

  std::string_view major() const {
    return version.substr(0, version.find('.'));
  }
};

/// Whether it has only the upper layers of a copy that another file exposes.
bool extendsStaticCopy(const File &file) {
  const File *base = baseOfCopy(file);
  return base && base != &file && base->copy == Copy::Exposed;
}

std::vector<VisibleCopy> findCopies(const Process &process) {
  std::vector<VisibleCopy> copies;
  for (const File &file : process.files)
    if (!file.isPassedOver &&
        ((file.copy == Copy::Exposed && !extendsStaticCopy(file)) ||
         isSharedLlvm(file.binary.name())))
      copies.push_back(
          {versionOfCopy(process, file), file.copy == Copy::Shared, &file});

  // The name of any other part, even a missing one, tells of its version.
  const auto addShared = [&](const VisibleCopy &copy) {
    if (std::ranges::none_of(copies, [&](const VisibleCopy &other) {
          return other.isShared &&
                 (other.version.empty() || other.major() == copy.major());
        }))
      copies.push_back(copy);
  };
  for (const File &file : process.files) {
    if (file.copy == Copy::Shared && !file.version.empty())
      addShared({file.version, true, &file});
    for (const File::Dependency &dependency : file.dependencies)
      if (!dependency.file && !llvmVersionInName(dependency.name).empty())
        addShared(
            {llvmVersionInName(dependency.name), true, &file, dependency.name});
  }
  return copies;
}

const File *namedFileAbove(const File *file) {
  while (file->neededBy)
    file = file->neededBy;
  return file;
}

/// "LLVM 22.1, shared: plugin.so -> libLLVM.so.22.1".
std::string describe(const VisibleCopy &copy) {
  std::string chain = copy.file->binary.path;
  for (const File *file = copy.file->neededBy; file; file = file->neededBy)
    chain = concat(file->binary.path, " -> ", chain);
  if (!copy.missingName.empty())
    chain += concat(" -> ", copy.missingName, " (not found)");
  return concat(
      llvmWithVersion(copy.version),
      copy.isShared ? ", shared: " : ", static and exported: ", chain);
}

struct Definition {
  const File *file;
  const Symbol *symbol;
};

/// An unversioned definition answers for every version of its name.
bool collide(const Definition &a, const Definition &b) {
  return a.file != b.file &&
         (a.symbol->version.empty() || b.symbol->version.empty() ||
          a.symbol->version == b.symbol->version);
}

/// Whether the other checks cover it. They do not cover a class of the file's
/// own that is in LLVM's namespace.
bool isLeak(const File &file, const Symbol &symbol) {
  return belongsToLlvm(symbol) && (file.exportsLlvmProper || symbol.isVague);
}

enum class Sharing { Clash, ByDesign, StandardTemplate };

Sharing classify(const std::vector<Definition> &definitions) {
  const std::string_view name = definitions.front().symbol->name;
  // Gantry's CUDA wrapper has the driver's functions, and passes their calls
  // on.
  const auto others =
      std::ranges::count_if(definitions, [](const Definition &one) {
        const std::string &path = one.file->binary.path;
        return !path.ends_with("libmlir_cuda_runtime.so") &&
               !path.ends_with("libgantry_cpu.so");
      });
  if (isSharedByDesign(name) || (name.starts_with("cu") && others <= 1))
    return Sharing::ByDesign;
  // Link-time optimisation can make a vtable or a constant strong.
  const bool isInline =
      std::ranges::any_of(definitions, [](const Definition &one) {
        return one.symbol->isVague || !one.symbol->isFunction;
      });
  return isInline && isStandardCxx(name) ? Sharing::StandardTemplate
                                         : Sharing::Clash;
}

Files collidingFiles(const std::vector<Definition> &definitions) {
  Files files;
  for (const Definition &one : definitions)
    if (std::ranges::any_of(definitions, [&](const Definition &other) {
          return collide(one, other);
        }))
      addOnce(files, one.file);
  return files;
}

Finding duplicates(Sharing sharing) {
  Finding finding{.kind = "duplicate-export",
                  .isNote = sharing != Sharing::Clash,
                  .files = {},
                  .message = {}};
  switch (sharing) {
  case Sharing::ByDesign:
    finding.message = "by design";
    break;
  case Sharing::StandardTemplate:
    finding.message = "as inline code of the C++ library";
    break;
  case Sharing::Clash:
    finding.message = "so a caller gets whichever was loaded first";
    finding.fix = {.advice = "load only one of them, rename the symbols, or "
                             "hide them in all but one",
                   .flags = {"-Wl,--version-script=exports.map"},
                   .versionScript = "{ global: YOUR_FUNCTIONS; local: *; };"};
  }
  return finding;
}

} // namespace

void checkCopies(const Process &process, Findings &findings) {
  const std::vector<VisibleCopy> copies = findCopies(process);
  if (copies.size() < 2)
    return;
  std::set<const Package *> packages;
  for (const VisibleCopy &copy : copies)
    packages.insert(copy.file->package);
  const bool areInPackages = !packages.contains(nullptr);
  if (areInPackages && packages.size() == 1)
    return;
  const bool clash = std::ranges::any_of(findings, [](const Finding &other) {
    return !other.isNote && !other.order.empty();
  });
  Finding finding{.kind = "two-llvms",
                  .isNote = areInPackages && !clash,
                  .files = {},
                  .message = {}};
  std::set<std::string_view> versions;
  for (const VisibleCopy &copy : copies) {
    addOnce(finding.files, namedFileAbove(copy.file));
    finding.details.push_back(describe(copy));
    if (!copy.version.empty())
      versions.insert(copy.major());
  }
  finding.message = concat(
      finding.files.size() == 1 ? "brings " : "bring ", copies.size(),
      " copies of LLVM into one process",
      versions.size() > 1 ? ", of versions " + join(versions, " and ") : "",
      finding.isNote ? "; in this order the loader keeps them apart" : "");
  finding.fix = {
      .advice = "build all against one shared LLVM, or link LLVM's archives "
                "(llvm-config --link-static) into all but one and seal them",
      .flags = {"-Wl,--version-script=exports.map", "-Wl,--exclude-libs,ALL"},
      .versionScript = "{ global: YOUR_FUNCTIONS; local: *; };"};
  findings.push_back(std::move(finding));
}

void checkDuplicates(const Process &process, Findings &findings) {
  std::unordered_map<std::string_view, std::vector<Definition>> definitions;
  Names repeated;
  for (const File &file : process.files)
    for (const Symbol &symbol : file.binary.symbols)
      if (file.isNamed && !file.package && symbol.isExport &&
          !isLeak(file, symbol) && !isLinkerMade(symbol.name)) {
        std::vector<Definition> &known = definitions[symbol.name];
        known.push_back({&file, &symbol});
        if (known.size() == 2)
          repeated.push_back(symbol.name);
      }
  std::sort(repeated.begin(), repeated.end());

  Findings groups;
  std::map<std::pair<Sharing, Files>, size_t> positions;
  for (const std::string_view name : repeated) {
    const Sharing sharing = classify(definitions[name]);
    const Files files = collidingFiles(definitions[name]);
    if (files.empty())
      continue;
    // A finding for each set of files, but only one note for each reason.
    const auto [position, isNew] = positions.try_emplace(
        {sharing, sharing == Sharing::Clash ? files : Files()}, groups.size());
    if (isNew)
      groups.push_back(duplicates(sharing));
    Finding &group = groups[position->second];
    group.symbols.push_back(name);
    for (const File *file : files)
      addOnce(group.files, file);
  }
  for (Finding &group : groups) {
    group.message = concat("repeat ", counted(group.symbols.size(), "export"),
                           ", ", group.message);
    findings.push_back(std::move(group));
  }
}

} // namespace gantry::inspect
