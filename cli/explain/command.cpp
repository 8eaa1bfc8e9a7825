#include "cli/commands.h"
#include "cli/explain/explain.h"

namespace ballast::cli {
namespace {

struct ExplainOptions {
  std::string target;

  void Declare(Flags& flags) { flags.Add("pod", target, "The pod's name, pvc/NAME for a claim, or node/NAME"); }
};

Result<Exit> RunExplain(const ExplainOptions& options, Session& session) {
  const std::size_t slash = options.target.find('/');
  const std::string kind = options.target.substr(0, slash + 1);
  const bool claim = kind == "pvc/" || kind == "persistentvolumeclaim/" || kind == "persistentvolumeclaims/";
  const bool node = kind == "node/" || kind == "nodes/" || kind == "no/";
  const bool pod = kind.empty() || kind == "pod/" || kind == "pods/" || kind == "po/";
  const std::string name = options.target.substr(kind.size());
  if (name.empty() || !(pod || claim || node) || name.find('/') != std::string::npos)
    return session.Misused("explain needs a pod's name, pvc/NAME or node/NAME");
  if (node) {
    const auto findings = ExplainNode(session.View(), session.NamespaceOrAll(), name);
    return findings ? session.Print(*findings) : findings.error();
  }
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
