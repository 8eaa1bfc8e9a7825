#include <malloc.h>

#include "common/base/system/program.h"
#include "common/base/version.h"
#include "extender/app.h"
#include "extender/certificates/rotator.h"

namespace ballast::extender {
namespace {

constexpr const char* kProgram = "ballast-extender";

Result<int> Run(int argc, char** argv) {
  // By default glibc makes up to eight arenas for each core of the node, and each keeps the most that it ever held.
  mallopt(M_ARENA_MAX, 2);  // NOLINT(concurrency-mt-unsafe): no other thread yet
  Options options;
  Flags flags(kProgram,
              "Keeps groups quorate and their primaries in place: a scheduler extender, webhooks and controllers.");
  options.AddTo(flags);
  if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;
  if (const Status checked = options.Check(); !checked) return checked.error();
  log::Configure(kProgram, options.log_level);
  HoldTerminationSignals();

  const auto api = kube::Client::Connect({options.kubeconfig}, kProgram);
  if (!api) return api.error();
  const TlsFiles& tls = options.webhook_tls;
  std::optional<certificates::Rotator> rotator;
  http::IdentitySource identity;
  std::vector<http::ReadinessCheck> checks;
  if (const OwnCertificate& own = options.own_certificate; !own.secret.empty()) {
    const std::string ns = options.ns.empty() ? api->Namespace() : options.ns;
    rotator.emplace(*api, certificates::RotatorOptions{ns, own.secret, own.service + "." + ns + ".svc",
                                                       own.configuration, own.lifetime});
    rotator->Start();
    identity = [&] { return http::IdentityOf(rotator->Serving(), tls.client_ca); };
    checks.push_back({"certificate", [&] { return rotator->Ready(); }});
  } else if (!tls.certificate.empty()) {
    identity = http::IdentityFromFiles(tls.certificate, tls.key, tls.client_ca);
  }
  App app(options, *api);
  const Status started = app.Start(std::move(identity), std::move(checks));
  if (!started) return started.error();
  log::Info("started", {{"version", Version()}});
  AwaitTermination();
  log::Info("stopping");
  return 0;
}

}  // namespace
}  // namespace ballast::extender

int main(int argc, char** argv) {
  return ballast::RunProgram(ballast::extender::kProgram, argc, argv, ballast::extender::Run);
}
