#pragma once

#include <mongoc/mongoc.h>

#include <memory>
#include <optional>
#include <string>

#include "common/base/json_view.h"
#include "tests/lab/await.h"

namespace ballast::lab {

// An ordinary client, which shares no code with the probe.
class Driver {
 public:
  explicit Driver(const std::string& uri) {
    static const bool kStarted = (mongoc_init(), mongoc_log_set_handler(nullptr, nullptr), true);
    client_.reset(kStarted ? mongoc_client_new(uri.c_str()) : nullptr);
  }

  std::optional<JsonDocument> Run(const char* database, const std::string& json) {
    bson_t* command = bson_new_from_json(reinterpret_cast<const std::uint8_t*>(json.c_str()), -1, nullptr);
    bson_t reply;
    const bool done = mongoc_client_command_simple(client_.get(), database, command, nullptr, &reply, nullptr);
    const std::unique_ptr<char, void (*)(void*)> text(bson_as_relaxed_extended_json(&reply, nullptr), bson_free);
    bson_destroy(&reply);
    bson_destroy(command);
    const JsonDocument parsed = Must(JsonDocument::Parse(text.get()));
    return done && !parsed["writeErrors"] && !parsed["writeConcernError"] ? std::optional(parsed) : std::nullopt;
  }

 private:
  std::unique_ptr<mongoc_client_t, void (*)(mongoc_client_t*)> client_{nullptr, mongoc_client_destroy};
};

}  // namespace ballast::lab
