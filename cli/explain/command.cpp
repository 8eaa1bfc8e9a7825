#include "cli/commands.h"
#include "cli/explain/explain.h"

namespace ballast::cli {
namespace {

struct ExplainOptions {
  std::string target;

  void Declare(Flags& flags) { flags.Add("pod", target, "The pod's name, or pvc/NAME for a claim"); }
};

Result<Exit> RunExplain(const ExplainOptions& options, Session& session) {
  const std::size_t slash = options.target.find('/');
  const std::string kind = options.target.substr(0, slash + 1);
  const bool claim = kind == "pvc/" || kind == "persistentvolumeclaim/" || kind == "persistentvolumeclaims/";
  const std::string name = options.target.substr(claim || kind == "pod/" || kind == "pods/" ? kind.size() : 0);
  if (name.empty()) return session.Misused("explain needs a pod's name, or pvc/NAME");
  if (session.Options().all_namespaces) return session.Misused("explain takes -n, not -A");
  const auto findings = (claim ? ExplainClaim : ExplainPod)(session.View(), session.NamespaceOrContexts(), name);
  return findings ? session.Print(*findings) : findings.error();
}

}  // namespace

Subcommand ExplainCommand() {
  return MakeCommand("explain", "Why a pod waits or may not go, or its primary is misplaced, and what would fix it",
                     RunExplain);
}

}  // namespace ballast::cli
