#include "tests/lab/api_proxy.h"

#include <fmt/core.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <list>

#include "common/base/clock.h"
#include "common/base/text.h"

namespace ballast::lab {
namespace {

using TlsSession = std::unique_ptr<SSL, decltype(&SSL_free)>;

// Checks no certificate: the server is the lab's own. Null if the handshake fails.
TlsSession StartTlsSession(const Descriptor& server) {
  static SSL_CTX* const kContext = SSL_CTX_new(TLS_client_method());
  TlsSession session(SSL_new(kContext), SSL_free);
  SSL_set_fd(session.get(), *server);
  if (SSL_connect(session.get()) != 1) session.reset();
  // Or a read that finds only a session ticket would wait for more.
  if (session) SSL_clear_mode(session.get(), SSL_MODE_AUTO_RETRY);
  return session;
}

// OpenSSL writes without MSG_NOSIGNAL.
void BlockBrokenPipeSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

bool ApiCall::IsHousekeeping() const {
  // One that is still under way has no status yet.
  const bool missing_kind =
      (status == 404 || status == 0) && path.starts_with("/apis/") && Split(path, '/').size() <= 4;
  const bool marks = method == "PATCH" && (path.find("/pods/") != std::string::npos ||
                                           path.find("/persistentvolumeclaims/") != std::string::npos);
  return missing_kind || marks || path.starts_with("/apis/coordination.k8s.io/") || path.ends_with("/events") ||
         path.find("/events/") != std::string::npos;
}

int InSequence(std::vector<ApiCall> calls) {
  std::ranges::sort(calls, {}, &ApiCall::end);
  int length = 0;
  MonoTime reached = MonoTime::min();
  for (const ApiCall& call : calls) {
    if (call.start < reached) continue;
    reached = call.end;
    ++length;
  }
  return length;
}

ApiProxy::ApiProxy(const Cluster& cluster)
    : kubeconfig_(cluster.Files().Write(fmt::format("proxy-{}.kubeconfig", listener_.Port()),
                                        fmt::format(R"(current-context: lab
contexts: [{{name: lab, context: {{cluster: lab, user: lab}}}}]
clusters: [{{name: lab, cluster: {{server: "http://127.0.0.1:{}"}}}}]
users: [{{name: lab, user: {{token: "{}"}}}}]
)",
                                                    listener_.Port(), kAdminToken))),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void ApiProxy::StallWatches(const std::string& plural) {
  const std::scoped_lock lock(mutex_);
  stalled_.insert(plural);
}

void ApiProxy::ReleaseWatches(const std::string& plural) {
  const std::scoped_lock lock(mutex_);
  stalled_.erase(plural);
}

std::vector<ApiCall> ApiProxy::Calls() const {
  const std::scoped_lock lock(mutex_);
  std::vector<ApiCall> calls;
  calls.reserve(calls_.size());
  for (const auto& [number, call] : calls_) calls.push_back(call);
  return calls;
}

bool ApiProxy::QuietFor(Duration time) const {
  const MonoTime since = MonoNow() - time;
  return std::ranges::none_of(Calls(), [&](const ApiCall& call) { return !call.IsHousekeeping() && call.end > since; });
}

void ApiProxy::ForgetCalls() {
  const std::scoped_lock lock(mutex_);
  calls_.clear();
}

void ApiProxy::Run(const std::stop_token& stop) {
  BlockBrokenPipeSignal();
  std::list<std::future<void>> connections;
  while (!stop.stop_requested()) {
    pollfd waiting{listener_.Socket(), POLLIN, 0};
    if (poll(&waiting, 1, 20) <= 0) continue;
    connections.remove_if([](const auto& served) { return served.wait_for(0s) == std::future_status::ready; });
    connections.push_back(std::async(std::launch::async, &ApiProxy::Serve, this, listener_.Accept(), stop));
  }
}

void ApiProxy::Serve(Descriptor accepted, const std::stop_token& stop) {
  const Descriptor client = std::move(accepted);
  Exchange exchange;
  Pass(client, exchange, stop);
  if (!exchange.answered) NoteReply(exchange, {});
}

void ApiProxy::Pass(const Descriptor& client, Exchange& exchange, const std::stop_token& stop) {
  const Descriptor server = Connect(network_.Port());
  if (!client || !server) return;
  const std::stop_callback interrupt(stop, [&] {
    shutdown(*client, SHUT_RDWR);
    shutdown(*server, SHUT_RDWR);
  });
  const TlsSession session = StartTlsSession(server);
  if (!session) return;

  std::string reply;
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> bytes;  // a whole record, so that OpenSSL keeps nothing from poll
  while (true) {
    std::array<pollfd, 2> ends{{{*client, POLLIN, 0}, {reply.empty() ? *server : -1, POLLIN, 0}}};
    poll(ends.data(), ends.size(), reply.empty() ? -1 : 10);
    if (ends[0].revents != 0) {
      const ssize_t size = recv(*client, bytes.data(), bytes.size(), 0);
      if (size <= 0) return;
      NoteRequest(exchange, {bytes.data(), static_cast<std::size_t>(size)});
      if (SSL_write(session.get(), bytes.data(), static_cast<int>(size)) <= 0) return;
    }
    if (ends[1].revents != 0) {
      const int size = SSL_read(session.get(), bytes.data(), bytes.size());
      if (size <= 0 && SSL_get_error(session.get(), size) != SSL_ERROR_WANT_READ) return;
      reply.assign(bytes.data(), std::max(size, 0));
    }
    if (reply.empty() || !NoteReply(exchange, reply)) continue;
    if (send(*client, reply.data(), reply.size(), MSG_NOSIGNAL) != std::ssize(reply)) return;
    reply.clear();
  }
}

void ApiProxy::NoteRequest(Exchange& exchange, std::string_view bytes) {
  // With one call at a time, whatever a client sends after a reply begins the next.
  if (exchange.answered) exchange = {};
  if (exchange.request.ends_with('\r')) return;
  const std::size_t line_end = bytes.find('\r');
  exchange.request += bytes.substr(0, line_end);
  if (line_end == std::string_view::npos) return;
  exchange.request += '\r';

  const std::vector<std::string> words = Split(exchange.request, ' ');
  if (words.size() != 3) return;
  const std::size_t mark = words[1].find('?');
  ApiCall call{words[0], words[1].substr(0, mark), mark == std::string::npos ? "" : words[1].substr(mark + 1),
               MonoNow()};
  if (std::ranges::count(Split(call.query, '&'), "watch=true") != 0) {
    exchange.watched = call.path.substr(call.path.rfind('/') + 1);
    return;
  }
  const std::scoped_lock lock(mutex_);
  exchange.number = ++last_number_;
  calls_[exchange.number] = std::move(call);
}

bool ApiProxy::NoteReply(Exchange& exchange, std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (stalled_.contains(exchange.watched)) return false;
  if (const auto call = calls_.find(exchange.number); call != calls_.end()) {
    constexpr std::string_view kVersion = "HTTP/1.1 ";
    if (!exchange.answered && bytes.starts_with(kVersion))
      call->second.status = static_cast<int>(ParseInt(bytes.substr(kVersion.size(), 3)).value_or(0));
    call->second.end = MonoNow();
  }
  exchange.answered = true;
  return true;
}

}  // namespace ballast::lab
