#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/cluster/cluster_view.h"
#include "cli/output/output.h"
#include "common/base/flags.h"
#include "common/profiles/built_in.h"

namespace ballast::cli {

inline constexpr const char* kProgram = "kubectl-ballast";

enum class Exit { kDone = 0, kFailed = 1, kMisused = 2, kFoundFault = 3 };
enum class Format { kTable, kJson, kHtml };

// The flags that every command takes.
struct CommonOptions {
  enum class Colour { kAuto, kAlways, kNever };

  kube::ConfigSource config{.try_home = true};
  std::string ns;
  bool all_namespaces = false;
  std::string own_ns;
  Format format = Format::kTable;
  Colour colour = Colour::kAuto;
  Duration timeout = 30s;
  log::Level log_level = log::Level::kWarn;

  void Declare(Flags& flags);
};

// A command's way to the cluster and to the user. It signs in when that is first needed, and like ClusterView throws
// std::runtime_error when it cannot read.
class Session {
 public:
  explicit Session(CommonOptions options);

  const CommonOptions& Options() const { return options_; }
  // An empty namespace means all. Without -n or -A, the first gives that, and the second the context's.
  std::string NamespaceOrAll() const { return options_.all_namespaces ? "" : options_.ns; }
  std::string NamespaceOrContexts();
  // A fresh view: of these files, or else of the live cluster.
  ClusterView View(const std::vector<std::string>& dump = {});

  // These two write to standard output, and then return `exit`.
  Result<Exit> Write(const std::string& text, Exit exit = Exit::kDone);
  template <class Report>
  Result<Exit> Print(const Report& report, Exit exit = Exit::kDone) {
    if (options_.format == Format::kJson) return Write(AsJson(report), exit);
    Page page(UsesColour());
    Show(report, page);
    return Write(page.Text(), exit);
  }
  // These write a line to standard error.
  void Note(const std::string& text, std::string_view label = kProgram);
  Exit Misused(const std::string& mistake);

 private:
  const kube::Client& Api();
  bool UsesColour() const;

  const CommonOptions options_;
  const profiles::Registry registry_ = profiles::BuiltIn();
  Progress progress_;
  std::optional<kube::Client> api_;
};

}  // namespace ballast::cli
