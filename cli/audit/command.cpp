#include "cli/audit/audit.h"
#include "cli/commands.h"
#include "cli/output/ranking.h"

namespace ballast::cli {
namespace {

struct AuditOptions {
  std::vector<std::string> files;
  std::vector<std::string> more_files;  // those after the first of one -f
  FindingOptions findings;
  bool adopt = false;

  void Declare(Flags& flags) {
    flags.Add("-f,--filename", files, kDumpHelp);
    findings.Declare(flags);
    flags.Add("file", more_files, "More files, after -f");
    flags.Add("--adopt", adopt, "Print the commands that would adopt the cluster in Warn mode");
  }
};

Result<Exit> RunAudit(const AuditOptions& options, Session& session) {
  const Format format = session.Options().format;
  if (options.adopt && format != Format::kTable)
    return session.Misused("--adopt prints a shell script, and takes no -o");
  if (options.files.empty() && !options.more_files.empty()) return session.Misused("audit takes files after -f");
  std::vector<std::string> files = options.files;
  files.insert(files.end(), options.more_files.begin(), options.more_files.end());
  const ClusterView cluster = session.View(files);
  if (options.adopt) {
    const auto script = AdoptionScript(cluster, session.NamespaceOrAll());
    return script ? session.Write(*script) : script.error();
  }
  auto report = Audit(cluster, session.NamespaceOrAll());
  if (!report) return report.error();
  options.findings.Arrange(report->findings);
  const Exit exit = options.findings.AnyFault(report->findings) ? Exit::kFoundFault : Exit::kDone;
  return format == Format::kHtml ? session.Write(AsHtml(*report), exit) : session.Print(*report, exit);
}

}  // namespace

Subcommand AuditCommand() {
  Subcommand command = MakeCommand(
      "audit", "What is at risk, with or without Ballast, and how to fix it; exits with 3 on a problem", RunAudit);
  command.writes_html = true;
  return command;
}

}  // namespace ballast::cli
