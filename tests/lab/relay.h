#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "common/base/system/files.h"
#include "common/base/time.h"

namespace ballast::lab {

// A connected TCP socket to a loopback port; invalid if nothing listens.
Descriptor Connect(int port);

// A listening TCP socket on loopback. Port 0 picks a free one.
class Listener {
 public:
  explicit Listener(int port = 0);

  int Port() const { return port_; }
  int Socket() const { return *socket_; }
  Descriptor Accept() const;

 private:
  Descriptor socket_;
  int port_ = 0;
};

// Passes TCP connections on to loopback ports in turn, skipping those that refuse, as a Service would. It can fail
// like a network.
class Relay {
 public:
  // Port 0 picks a free one.
  explicit Relay(std::vector<int> targets, int port = 0);

  int Port() const { return listener_.Port(); }
  // All that servers send arrives this much later, so each call and each event of a watch does. TLS handshakes are
  // spared, so that a call costs the same on a new connection.
  void Delay(Duration delay) { delay_ = delay; }
  // While stalled, connections stay open and nothing passes.
  void Stall(bool stalled) { stalled_ = stalled; }
  // New connections go to this port alone; 0 undoes it.
  void Divert(int port) { diversion_ = port; }
  // Closes every connection.
  void Cut();
  std::size_t BytesFromClients() const { return from_clients_; }
  std::size_t BytesToClients() const { return to_clients_; }

 private:
  struct Piece {
    MonoTime due;
    std::string bytes;  // none for the end of the stream
  };
  struct End {
    Descriptor socket;
    std::deque<Piece> outgoing;
    bool full = false;   // its socket takes no more for now
    bool ended = false;  // nothing more will come from it
  };
  struct Link {
    End client;
    End server;
    bool handshaking = true;
  };

  void Run(const std::stop_token& stop);
  void Accept();
  static std::string_view Receive(End& from, End& to, Duration delay);
  // False once the link is finished.
  static bool Flush(End& to, MonoTime now);

  const std::vector<int> targets_;
  const Listener listener_;
  std::size_t turn_ = 0;
  std::list<Link> links_;
  std::atomic<Duration> delay_{};
  std::atomic<bool> stalled_ = false;
  std::atomic<int> diversion_ = 0;
  std::atomic<bool> cut_ = false;
  std::atomic<std::size_t> from_clients_ = 0;
  std::atomic<std::size_t> to_clients_ = 0;
  std::jthread thread_;
};

}  // namespace ballast::lab
