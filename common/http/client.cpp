#include "common/http/client.h"

// Without this, cpprestsdk defines a macro named U.
#define _TURN_OFF_PLATFORM_STRING
#include <cpprest/http_client.h>
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pplx/threadpool.h>
#include <strings.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <condition_variable>
#include <mutex>

#include "common/base/clock.h"
#include "common/base/mutex.h"
#include "common/http/address.h"

namespace ballast::http {
namespace {

namespace rest = web::http;

// This thread only moves bytes; callers wait on their own. cpprestsdk would start 40, but it has no strands: a socket
// that is closed on one thread crashes a TLS step that is starting on another.
constexpr int kIoThreads = 1;
// It outlives main, so OpenSSL must not be torn down under it at exit. This has to be the first call into it.
[[maybe_unused]] const int kOpenSslStarted = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

// The TLS settings of one client, and why its last handshake failed: cpprestsdk only says that it did.
class TlsSetup {
 public:
  TlsSetup(ClientOptions options, std::string name) : options_(std::move(options)), name_(std::move(name)) {}

  void Apply(SSL_CTX* context) {
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    const Status loaded = Load(context);
    SetProblem(loaded ? Problem() : loaded.error().message);
    // Replaces cpprestsdk's check, which takes the name from the Host header and cannot read an IPv6 one.
    const auto verify = [](X509_STORE_CTX* chain, void* self) { return static_cast<TlsSetup*>(self)->Verify(chain); };
    const auto refuse = [](X509_STORE_CTX*, void*) { return 0; };
    SSL_CTX_set_cert_verify_callback(context, loaded ? +verify : +refuse, this);
  }

  Problem LastProblem() {
    const Lock lock(mutex_);
    return problem_;
  }

 private:
  Status Load(SSL_CTX* context) const {
    const Result<ClientTls> tls = options_.tls ? options_.tls() : ClientTls();
    if (!tls) return tls.error();
    if (tls->pair != KeyPair()) {
      if (Status status = UseKeyPair(context, tls->pair); !status) return status;
    }
    return options_.verify == ClientOptions::Verify::kNothing ? Status() : TrustOnly(context, tls->ca);
  }

  int Verify(X509_STORE_CTX* chain) {
    if (options_.verify == ClientOptions::Verify::kNothing) return 1;
    X509_STORE_CTX_set_verify_cb(chain, [](int valid, X509_STORE_CTX*) { return valid; });
    X509_VERIFY_PARAM* expected = X509_STORE_CTX_get0_param(chain);
    const int set = IsIpAddress(name_) ? X509_VERIFY_PARAM_set1_ip_asc(expected, name_.c_str())
                                       : X509_VERIFY_PARAM_set1_host(expected, name_.c_str(), name_.size());
    if (set != 1) return 0;
    if (X509_verify_cert(chain) == 1) return 1;
    SetProblem(fmt::format("its certificate is not trusted: {}",
                           X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain))));
    return 0;
  }

  void SetProblem(Problem problem) {
    const Lock lock(mutex_);
    problem_ = std::move(problem);
  }

  const ClientOptions options_;
  const std::string name_;
  Mutex mutex_;
  Problem problem_ GUARDED_BY(mutex_);
};

// One request in progress: waits for its steps within the call's limits, and cancels what is left of it.
class Exchange {
 public:
  explicit Exchange(const Call& call) : call_(call), deadline_(MonoNow() + call.timeout) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    if (complete_) return;
    // Cancelling closes the socket, which only the I/O thread may do.
    boost::asio::post(crossplat::threadpool::shared_instance().service(),
                      [source = cancellation_] { source.cancel(); });
  }

  // Throws what cpprestsdk throws, and std::runtime_error at a limit.
  Response Run(rest::client::http_client& client, const std::string& host,
               const std::function<bool(std::string_view)>& receive) {
    const rest::http_response reply = Await(client.request(MakeRequest(host), cancellation_.get_token()));
    Response response{reply.status_code(), {}, reply.headers().content_type(), {}};
    response.headers.assign(reply.headers().begin(), reply.headers().end());

    auto body = reply.body().streambuf();
    const bool streamed = receive && response.status == 200;
    while (true) {
      // A read waits for all that it asks for, and may outlive this call.
      const auto piece = std::make_shared<std::string>(std::clamp<std::size_t>(body.in_avail(), 1, 256 << 10), '\0');
      piece->resize(Await(body.getn(reinterpret_cast<std::uint8_t*>(piece->data()), piece->size()), piece));
      if (piece->empty()) break;
      if (!streamed) {
        response.body += *piece;
        continue;
      }
      shared_->consumed += piece->size();
      if (!receive(*piece)) return response;
    }
    Await(reply.content_ready());
    complete_ = true;
    return response;
  }

 private:
  struct Shared {
    Mutex mutex;
    std::condition_variable_any progressed;
    bool step_done GUARDED_BY(mutex) = false;
    std::atomic<std::uint64_t> consumed = 0;
  };

  rest::http_request MakeRequest(const std::string& host) const {
    rest::http_request request(call_.method);
    request.set_request_uri(call_.target);
    request.headers().add("Host", host);
    for (const auto& [name, value] : call_.headers) request.headers().add(name, value);
    if (!call_.body.empty()) request.set_body(call_.body, call_.content_type);
    request.set_progress_handler([shared = shared_, limit = static_cast<std::uint64_t>(call_.reply_limit.count)](
                                     rest::message_direction::direction direction, std::uint64_t received) {
      if (direction == rest::message_direction::download && received > shared->consumed + limit) {
        throw std::runtime_error(fmt::format("the reply is larger than {} bytes", limit));
      }
    });
    return request;
  }

  template <class T>
  T Await(const pplx::task<T>& step, const std::shared_ptr<void>& in_use = nullptr) {
    if (step.is_done() && MonoNow() < deadline_) return step.get();
    Lock lock(shared_->mutex);
    shared_->step_done = false;
    step.then([shared = shared_, in_use](const pplx::task<T>& finished) {
      try {
        finished.wait();
      } catch (...) {  // NOLINT(bugprone-empty-catch): a failure that nobody has looked at would end the process
      }
      const Lock done(shared->mutex);
      shared->step_done = true;
      shared->progressed.notify_one();
    });
    const MonoTime deadline = std::min(deadline_, MonoNow() + call_.idle_timeout);
    const auto step_done = [this]() REQUIRES(shared_->mutex) { return shared_->step_done; };
    if (MonoNow() >= deadline || !shared_->progressed.wait_until(lock, call_.stop, deadline, step_done)) {
      if (call_.stop.stop_requested()) throw std::runtime_error("cancelled");
      throw std::runtime_error(deadline == deadline_ ? "no whole reply in " + FormatDuration(call_.timeout)
                                                     : "silent for " + FormatDuration(call_.idle_timeout));
    }
    return step.get();
  }

  const Call& call_;
  const MonoTime deadline_;
  const std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  pplx::cancellation_token_source cancellation_;
  bool complete_ = false;
};

}  // namespace

struct Client::Connections {
  const std::string url;
  const std::string host_header;
  const std::shared_ptr<TlsSetup> tls;
  rest::client::http_client client GUARDED_BY(mutex);
  mutable Mutex mutex{};

  rest::client::http_client Pool() const {
    const Lock lock(mutex);
    return client;
  }
  void DropPool() {
    const Lock lock(mutex);
    client = {client.base_uri(), client.client_config()};
  }
};

Result<Client> Client::Create(ClientOptions options) {
  static std::once_flag started;
  std::call_once(started, [] { crossplat::threadpool::initialize_with_threads(kIoThreads); });
  const auto url = ParseUrl(options.url);
  if (!url) return url.error();

  const std::string name = options.server_name.empty() ? url->address.host : options.server_name;
  const bool by_address = IsIpAddress(name);
  const auto tls = std::make_shared<TlsSetup>(options, name);
  try {
    rest::client::http_client_config config;
    config.set_timeout(24h);  // Exchange keeps the real deadlines
    config.set_max_redirects(0);
    config.set_tlsext_sni_enabled(!by_address);
    config.set_ssl_context_callback([tls](boost::asio::ssl::context& context) { tls->Apply(context.native_handle()); });
    // cpprestsdk hands an IPv6 host's brackets to the resolver, but finds the port without them.
    const web::uri base(
        fmt::format("{}://{}:{}{}", url->tls ? "https" : "http", url->address.host, url->address.port, url->path));
    // It also sends the Host header as the TLS server name, where a port does not belong.
    std::string host = url->tls && !by_address ? name : url->address.ToString();
    return Client(
        std::make_shared<Connections>(options.url, std::move(host), tls, rest::client::http_client(base, config)));
  } catch (const std::exception& failure) {
    return Error{fmt::format("cannot use {}: {}", options.url, failure.what())};
  }
}

Result<Response> Client::Send(const Call& call) const { return Stream(call, nullptr); }

Result<Response> Client::Stream(const Call& call, const std::function<bool(std::string_view)>& receive) const {
  std::string cause;
  try {
    rest::client::http_client pool = connections_->Pool();
    Response response = Exchange(call).Run(pool, connections_->host_header, receive);
    // cpprestsdk leaves trailers unread, and would take them for the start of the next reply. etcd sends them.
    const auto announces = [](const auto& header) { return strcasecmp(header.first.c_str(), "Trailer") == 0; };
    if (std::ranges::any_of(response.headers, announces)) connections_->DropPool();
    return response;
  } catch (const rest::http_exception& failure) {
    cause = connections_->tls->LastProblem().value_or(failure.what());
  } catch (const std::exception& failure) {
    cause = failure.what();
  }
  return Error{fmt::format("no answer from {}: {}", connections_->url, cause)};
}

}  // namespace ballast::http
