#include <fmt/core.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>
#include <future>

#include "common/base/clock.h"
#include "common/http/client.h"
#include "common/http/server.h"
#include "extender/peer/untrusted_peer.h"
#include "tests/lab/authority.h"
#include "tests/lab/await.h"
#include "tests/lab/relay.h"

namespace ballast::http {
namespace {

using lab::Must;
using testing::HasSubstr;
using testing::StartsWith;

Result<std::string> ReadToTheEnd(Connection& connection) {
  std::string all;
  while (true) {
    const auto piece = connection.ReadSome();
    if (!piece) return piece.error();
    if (!*piece) return all;
    all += **piece;
  }
}

class HttpTest : public testing::Test {
 protected:
  HttpTest() {
    options.address = {"127.0.0.1", 0};
    options.routes["/echo"] = {"POST",
                               [](const Request& request) { return Response{200, request.query + request.body}; }};
  }

  void Start() { server = Must(Server::Start(options)); }
  Client Connect(ClientOptions client = {}) const {
    client.url = (options.tls ? "https://" : "http://") + Address{options.address.host, server->Port()}.ToString();
    return Must(Client::Create(client));
  }
  static Result<Response> Echo(const Client& client, const std::string& body = "hello") {
    return client.Send({.method = "POST", .target = "/echo", .body = body, .timeout = 60s, .reply_limit = MiB(8)});
  }
  static ClientOptions Trusting(const lab::Authority& ca, const KeyPair& pair = {}) {
    return {.tls = [tls = ClientTls{ca.Pem(), pair}] { return Result<ClientTls>(tls); }};
  }

  Descriptor Open(const std::string& bytes) const {
    Descriptor socket = lab::Connect(server->Port());
    send(*socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return socket;
  }
  static std::string ReadUntilClosed(const Descriptor& socket) {
    const timeval patience{60, 0};
    setsockopt(*socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    std::string text;
    std::array<char, 4096> block{};
    ssize_t size = 0;
    while ((size = recv(*socket, block.data(), block.size(), 0)) > 0) text.append(block.data(), size);
    return size < 0 && errno == EAGAIN ? "still open" : text;
  }

  lab::Folder folder;
  ServerOptions options;
  std::unique_ptr<Server> server;
};

TEST_F(HttpTest, CarriesLargeBodiesOverIpv6) {
  options.address.host = "::1";
  options.limits.body = MiB(4);
  Start();
  const std::string body(3 << 20, 'x');
  EXPECT_EQ(Must(Echo(Connect(), body)).body, body);
}

TEST_F(HttpTest, AnswersChunkedAndPipelinedRequests) {
  Start();
  EXPECT_THAT(
      ReadUntilClosed(Open("POST /echo?q HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
                           "POST /echo HTTP/1.1\r\nConnection: close\r\nContent-Length: 3\r\n\r\nend")),
      testing::AllOf(HasSubstr("\r\n\r\nqabc"), testing::EndsWith("\r\n\r\nend")));
}

TEST_F(HttpTest, RefusesWhatPassesALimitWithoutWaitingForIt) {
  options.limits.body = KiB(1);
  Start();
  const std::string chunked = "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  EXPECT_THAT(ReadUntilClosed(Open("POST /echo HTTP/1.1\r\nContent-Length: 400000000\r\n\r\n")),
              StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(ReadUntilClosed(Open("POST /echo HTTP/1.1\r\nContent-Length: 400000000\r\n\r\nsome of it")),
              StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(ReadUntilClosed(Open(chunked + "10000\r\n")), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(ReadUntilClosed(Open(chunked + "1;" + std::string(40'000, 'x'))), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(ReadUntilClosed(Open("GET / HTTP/1.1\r\nA: " + std::string(40'000, 'x'))), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(ReadUntilClosed(Open("\x16\x03\x01 hello\r\n\r\n")), StartsWith("HTTP/1.1 400"));
}

TEST_F(HttpTest, LargeBodiesShareABudgetThatSmallOnesIgnore) {
  options.limits.body = MiB(4);
  options.limits.all_bodies = MiB(1);
  Start();
  // Of two bodies that arrive together either may be refused, so each attempt brings another hog.
  std::vector<Descriptor> hogs;
  lab::Await("the budget to run out", [&] {
    hogs.push_back(Open("POST /echo HTTP/1.1\r\nContent-Length: 4000000\r\n\r\n" + std::string(900'000, 'x')));
    return Must(Echo(Connect(), std::string(300'000, 'x'))).status == 503;
  });
  EXPECT_EQ(Must(Echo(Connect())).status, 200);
}

TEST_F(HttpTest, ClosesSlowAndIdleConnections) {
  options.limits.request_time = 500ms;
  options.limits.idle_time = 100ms;
  Start();
  EXPECT_EQ(ReadUntilClosed(Open("")), "");
  EXPECT_EQ(ReadUntilClosed(Open("POST /echo HTTP/1.1\r\nContent-Length: 5\r\n\r\nab")), "");
  EXPECT_THAT(ReadUntilClosed(Open("POST /echo HTTP/1.1\r\n\r\n")), StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpTest, IdleConnectionsMakeRoomForNewOnes) {
  options.limits.connections = 4;
  options.limits.request_time = 1h;
  Start();
  std::vector<Descriptor> idle(20);
  for (Descriptor& socket : idle) socket = Open("");
  EXPECT_EQ(Must(Echo(Connect())).body, "hello");
  EXPECT_EQ(ReadUntilClosed(idle.front()), "");
}

TEST_F(HttpTest, ARouteWhoseWorkersAreAllBusyHoldsUpNoOtherNorWhatItAnswersAtOnce) {
  std::atomic<int> entered = 0;
  std::atomic<bool> release = false;
  options.workers = 2;
  options.routes["/slow"] = {"GET", [&](const Request&) {
                               ++entered;
                               release.wait(false);
                               return Response{200, "done"};
                             }};
  options.routes["/slow"].at_once = [](const Request& request) {
    return request.query == "easy" ? std::optional(Response{200, "easy"}) : std::nullopt;
  };
  options.routes["/quick"] = {"GET", [](const Request&) { return Response{200, "quick"}; }};
  Start();
  const auto ask = [&](const std::string& path) {
    return Open("GET " + path + " HTTP/1.1\r\nConnection: close\r\n\r\n");
  };
  const std::array slow{ask("/slow"), ask("/slow"), ask("/slow")};
  lab::Await("both workers", [&] { return entered == 2; });
  EXPECT_THAT(ReadUntilClosed(ask("/quick")), testing::EndsWith("quick"));
  EXPECT_THAT(ReadUntilClosed(ask("/slow?easy")), testing::EndsWith("easy"));
  EXPECT_EQ(entered, 2);
  release = true;
  release.notify_all();
  for (const Descriptor& each : slow) EXPECT_THAT(ReadUntilClosed(each), testing::EndsWith("done"));
}

TEST_F(HttpTest, ShutdownFinishesRequestsInProgress) {
  std::promise<void> entered;
  std::promise<void> release;
  options.workers = 1;
  options.routes["/slow"] = {"GET", [&](const Request&) {
                               entered.set_value();
                               release.get_future().wait();
                               return Response{200, "done"};
                             }};
  Start();
  const int port = server->Port();
  const Descriptor slow = Open("GET /slow HTTP/1.1\r\n\r\n");
  entered.get_future().wait();
  const std::jthread stopping([&] { server.reset(); });
  lab::Await("the listener to close", [&] { return !lab::Connect(port); });
  release.set_value();
  EXPECT_THAT(ReadUntilClosed(slow), testing::EndsWith("done"));
}

TEST_F(HttpTest, ANewCertificateServesNewConnectionsAndAMismatchedOneDoesNot) {
  const lab::Authority old_ca(folder, "old");
  const lab::Authority new_ca(folder, "new");
  const lab::CertificateFiles files = old_ca.Issue("served");
  const KeyPair next = new_ca.Issue("next").Read();
  options.tls = IdentityFromFiles(files.certificate, files.key);
  Start();
  EXPECT_THAT(Echo(Connect(Trusting(new_ca))).error().message, HasSubstr("not trusted"));
  folder.Write("served.crt", next.certificate);
  EXPECT_TRUE(Echo(Connect(Trusting(old_ca))));
  folder.Write("served.key", next.key);
  EXPECT_TRUE(Echo(Connect(Trusting(new_ca))));
}

TEST_F(HttpTest, AClientCaKeepsOtherCallersOut) {
  const lab::Authority ca(folder, "ca");
  const lab::Authority other(folder, "other");
  const lab::CertificateFiles files = ca.Issue("served");
  options.tls = IdentityFromFiles(files.certificate, files.key, ca.File());
  Start();
  EXPECT_TRUE(Echo(Connect(Trusting(ca, ca.Issue("friend").Read()))));
  EXPECT_FALSE(Echo(Connect(Trusting(ca, other.Issue("stranger").Read()))));
  EXPECT_FALSE(Echo(Connect(Trusting(ca))));
}

TEST_F(HttpTest, TheClientKeepsItsDeadlineAndReplyLimit) {
  options.limits.body = MiB(1);
  Start();
  EXPECT_THAT(
      Connect()
          .Send({.method = "POST", .target = "/echo", .body = std::string(500'000, 'x'), .reply_limit = KiB(64)})
          .error()
          .message,
      HasSubstr("larger than 65536 bytes"));
  lab::Relay silent({server->Port()});
  silent.Stall(true);
  const Client client = Must(Client::Create({fmt::format("http://127.0.0.1:{}", silent.Port())}));
  EXPECT_THAT(client.Send({.target = "/", .timeout = 100ms}).error().message, HasSubstr("no whole reply in 100ms"));
}

// Accepts one connection on loopback, reads the request's first piece, plays a script and closes.
class ScriptedPeer {
 public:
  using Script = std::function<void(int socket, const std::string& request, const std::stop_token& stop)>;

  explicit ScriptedPeer(Script script) {
    sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof bound;
    auto* generic = reinterpret_cast<sockaddr*>(&bound);
    if (bind(*listener_, generic, size) != 0 || listen(*listener_, 1) != 0 ||
        getsockname(*listener_, generic, &size) != 0)
      throw std::runtime_error("cannot listen: " + SystemMessage(errno));
    address = {"127.0.0.1", ntohs(bound.sin_port)};
    thread_ = std::jthread([this, play = std::move(script)](const std::stop_token& stop) {
      const std::stop_callback on_stop(stop, [this] { shutdown(*listener_, SHUT_RDWR); });
      const Descriptor accepted(accept4(*listener_, nullptr, nullptr, SOCK_CLOEXEC));
      std::array<char, 4096> block{};
      if (const ssize_t got = recv(*accepted, block.data(), block.size(), 0); got > 0)
        play(*accepted, std::string(block.data(), got), stop);
    });
  }

  static bool Say(int socket, std::string_view bytes) {
    return send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
  }
  static Script Says(const std::string& reply) {
    return [reply](int socket, const std::string&, const std::stop_token&) { Say(socket, reply); };
  }
  static Script Repeats(const std::string& start, const std::string& piece, Duration pause = {}) {
    return [=](int socket, const std::string&, const std::stop_token& stop) {
      Say(socket, start);
      while (Say(socket, piece) && SleepFor(pause, stop)) {
      }
    };
  }
  static void StaysSilent(int, const std::string&, const std::stop_token& stop) { SleepFor(1h, stop); }

  Result<std::string> Ask(Duration timeout, Bytes limit) const {
    Connection connection = Must(UntrustedPeer().Connect(address, timeout, limit));
    Must(connection.Write("ruok"));
    return ReadToTheEnd(connection);
  }

  Address address;

 private:
  const Descriptor listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::jthread thread_;
};

TEST(PeerConnection, CarriesAnExchangeAndShowsItsEnd) {
  const ScriptedPeer peer([](int socket, const std::string& request, const std::stop_token&) {
    ScriptedPeer::Say(socket, request == "ruok" ? "imok" : "what?");
  });
  Connection connection = Must(UntrustedPeer().Connect(peer.address, 60s, KiB(1)));
  Must(connection.Write("ruok"));
  EXPECT_EQ(Must(connection.ReadSome()), "imok");
  EXPECT_EQ(Must(connection.ReadSome()), std::nullopt);
  EXPECT_EQ(Must(ReadToTheEnd(connection)), "");
}

TEST(PeerConnection, HasOneDeadlineForASilentOrSlowPeer) {
  const ScriptedPeer silent(ScriptedPeer::StaysSilent);
  EXPECT_EQ(silent.Ask(500ms, KiB(1)).error().message,
            "no answer from tcp://" + silent.address.ToString() + ": no whole reply in 500ms");
  const ScriptedPeer slow(ScriptedPeer::Repeats("", "x", 10ms));
  EXPECT_THAT(slow.Ask(500ms, KiB(1)).error().message, HasSubstr("no whole reply in 500ms"));
}

TEST(PeerConnection, ReadsUpToItsLimitAndNoFurther) {
  EXPECT_EQ(Must(ScriptedPeer(ScriptedPeer::Says("imok")).Ask(60s, Bytes{4})), "imok");
  EXPECT_THAT(ScriptedPeer(ScriptedPeer::Says("imok")).Ask(60s, Bytes{3}).error().message,
              HasSubstr("larger than 3 bytes"));
  const ScriptedPeer endless(ScriptedPeer::Repeats("", std::string(1000, 'x')));
  EXPECT_THAT(endless.Ask(60s, KiB(64)).error().message, HasSubstr("larger than 65536 bytes"));
}

TEST(PeerConnection, CanBeCancelledAndThenStaysFailed) {
  std::stop_source cancel;
  const ScriptedPeer peer([&](int, const std::string&, const std::stop_token& stop) {
    SleepFor(50ms, stop);
    cancel.request_stop();
    SleepFor(1h, stop);
  });
  Connection connection = Must(UntrustedPeer().Connect(peer.address, 1h, KiB(1), cancel.get_token()));
  std::ignore = connection.Write("ruok");
  EXPECT_THAT(connection.ReadSome().error().message, testing::EndsWith(": cancelled"));
  EXPECT_THAT(connection.Write("ruok").error().message, testing::EndsWith(": cancelled"));
}

TEST(PeerConnection, ResolvesNoName) {
  const ScriptedPeer peer(ScriptedPeer::StaysSilent);
  EXPECT_THAT(UntrustedPeer().Connect({"localhost", peer.address.port}, 60s, KiB(1)).error().message,
              HasSubstr("not an IP address"));
}

TEST(UntrustedHttp, LimitsTheBodyAndTheHeadersButNotTheFraming) {
  const auto get = [](const ScriptedPeer::Script& script) {
    return UntrustedPeer().Send(ScriptedPeer(script).address, {.target = "/", .timeout = 60s, .reply_limit = Bytes{4}});
  };
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::string chunked = ok + "Transfer-Encoding: chunked\r\n\r\n";
  EXPECT_EQ(Must(get(ScriptedPeer::Says(ok + "\r\nimok"))).body, "imok");
  EXPECT_EQ(Must(get(ScriptedPeer::Says(chunked + "2\r\nim\r\n2\r\nok\r\n0\r\n\r\n"))).body, "imok");
  for (const std::string& start : {ok + "\r\n", ok + "A: ", chunked + "1;"}) {
    EXPECT_THAT(get(ScriptedPeer::Repeats(start, std::string(1000, 'x'))).error().message,
                HasSubstr("larger than 4 bytes, or its headers than 32768"))
        << start;
  }
  EXPECT_THAT(get(ScriptedPeer::Says(ok)).error().message,
              testing::AllOf(StartsWith("no answer from http://127.0.0.1:"), testing::EndsWith(": End of file")));
  EXPECT_THAT(get(ScriptedPeer::Says(ok + "Content-Length: 4\r\n\r\nim")).error().message, HasSubstr("not HTTP"));
}

TEST_F(HttpTest, AnUntrustedPeerSpeaksTlsAndChecksTheCertificate) {
  const lab::Authority ca(folder, "ca");
  const lab::CertificateFiles files = ca.Issue("served");
  options.tls = IdentityFromFiles(files.certificate, files.key);
  Start();
  const Address address{"127.0.0.1", server->Port()};
  const UntrustedPeer peer = Must(UntrustedPeer::OverTls({ca.Pem()}, "localhost"));
  EXPECT_EQ(Must(peer.Send(address, {.method = "POST", .target = "/echo", .body = "hello"})).body, "hello");
  Connection connection = Must(peer.Connect(address, 60s, KiB(1)));
  Must(connection.Write("POST /echo?raw HTTP/1.1\r\nConnection: close\r\n\r\n"));
  EXPECT_THAT(Must(ReadToTheEnd(connection)), testing::EndsWith("\r\n\r\nraw"));
  EXPECT_THAT(Must(UntrustedPeer::OverTls({ca.Pem()}, "other")).Connect(address, 60s, KiB(1)).error().message,
              HasSubstr("not trusted"));
}

TEST(Addresses, TakeIpv6InBrackets) {
  for (const char* text : {"[::1]:80", ":8080", "localhost:0"}) EXPECT_EQ(Must(ParseAddress(text)).ToString(), text);
  for (const char* text : {"80", "::1:80", "a:b", "a:65536", "a:-1"}) EXPECT_FALSE(ParseAddress(text)) << text;
  EXPECT_EQ(Must(ParseUrl("https://[fd00::1]/a/")).address.ToString(), "[fd00::1]:443");
}

}  // namespace
}  // namespace ballast::http
