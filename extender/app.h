#pragma once

#include <array>
#include <memory>
#include <vector>

#include "common/http/monitoring.h"
#include "common/profiles/built_in.h"
#include "extender/admission/guards.h"
#include "extender/admission/pod.h"
#include "extender/cluster/crd_wait.h"
#include "extender/cluster/observer.h"
#include "extender/controllers/controller.h"
#include "extender/controllers/operations.h"
#include "extender/members/connections.h"
#include "extender/options.h"
#include "extender/scheduler/placer.h"
#include "extender/scheduler/preempter.h"

namespace ballast::extender {

// The extender's parts, wired together. Their order matters: a cache calls its handlers in the order they were added.
class App {
 public:
  App(const Options& options, const kube::Client& api);
  App(const App&) = delete;
  App& operator=(const App&) = delete;
  ~App();

  // With no `webhook_identity`, the webhooks stay off.
  Status Start(http::IdentitySource webhook_identity, std::vector<http::ReadinessCheck> checks);

 private:
  Status Listen(const char* flag, http::ServerOptions options);
  http::Routes WebhookRoutes();

  const Options options_;
  std::stop_source stop_;
  const kube::Client api_;
  const profiles::Registry registry_ = profiles::BuiltIn();
  Caches caches_{api_, registry_};
  View view_{caches_, registry_};
  SharedReads reads_{api_, registry_};
  PrimaryCounter primaries_{view_};
  kube::Election election_;
  kube::EventRecorder events_;
  Reporter reporter_{caches_, events_, election_};
  members::Connections members_{api_};
  Observer observer_{view_, members_};
  Approvals approvals_{view_, reads_, api_, members_};

  Offers offers_{caches_.pods};
  CatchUp catch_up_{caches_, view_, reads_};
  Waker waker_{caches_, view_, offers_, api_};
  Placer placer_{caches_, view_, api_, offers_, catch_up_, waker_, reporter_, primaries_, options_.shortlist};
  Preempter preempter_{view_, offers_, reads_, approvals_, reporter_, api_};

  DeleteWaker delete_waker_{caches_, view_, api_};
  const GuardContext guards_{view_, api_, reads_, approvals_, offers_, delete_waker_, reporter_};
  PodWebhook pods_{view_, api_, options_.scheduler_name};

  // The leader writes statuses, of which older CRDs would refuse parts.
  CrdWait crds_{api_, [this] { election_.Start(); }};
  const Controller::Context context_{caches_, view_, api_, events_, election_};
  const std::array<std::unique_ptr<Controller>, 6> controllers_{
      MakeStatusController(context_), MakeDiscovery(context_),           MakeProfileController(context_),
      MakeSignalController(context_), MakeGuardMarkController(context_), MakeClaimDefaultsController(context_)};
  OperationController operations_{caches_,
                                  view_,
                                  primaries_,
                                  reads_,
                                  api_,
                                  members_,
                                  events_,
                                  election_,
                                  reporter_.Registry(),
                                  options_.max_concurrent_switchovers,
                                  options_.scheduler_name};
  std::vector<std::unique_ptr<http::Server>> servers_;
};

}  // namespace ballast::extender
