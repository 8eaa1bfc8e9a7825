#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>

#include "common/base/yaml.h"
#include "common/http/server.h"
#include "common/kube/config.h"
#include "common/kube/quantity.h"
#include "common/kube/selectors.h"
#include "common/kube/shared_text.h"
#include "common/kube/watch/cache.h"
#include "common/kube/watch/watch_stream.h"
#include "tests/lab/await.h"
#include "tests/lab/paths.h"

namespace ballast::kube {
namespace {

using lab::Must;
using testing::HasSubstr;

JsonDocument Yaml(const std::string& text) { return Must(ParseYaml(text)).at(0); }

TEST(Quantities, AreExactAndRoundAwayFromZero) {
  const std::vector<std::pair<const char*, std::int64_t>> cases{{"0Gi", 0},
                                                                {"+1Ki", 1024},
                                                                {"6Gi", 6442450944},
                                                                {"3Ei", 3458764513820540928},
                                                                {"9Ei", INT64_MAX},
                                                                {"5n", 1},
                                                                {"1E", 1000000000000000000},
                                                                {"1E6", 1000000},
                                                                {"1E-3", 1},
                                                                {"1.3E+6", 1300000},
                                                                {"100.035k", 100035},
                                                                {"6.987654321G", 6987654321},
                                                                {"100.035Ki", 102436},
                                                                {"0.05Gi", 53687092},
                                                                {"0.025Ti", 27487790695},
                                                                {".001", 1},
                                                                {"1.G", 1000000000},
                                                                {"-1500m", -2},
                                                                {"1e2000000000", INT64_MAX}};
  for (const auto& [text, count] : cases) EXPECT_EQ(Must(ParseQuantity(text)).count, count) << text;
  for (const char* text :
       {"", "Gi", "1.1.M", "1+1.0M", "0.1mi", "1K", "10GB", "1i", "-3.01e-", "1e", "1e+-3", " 1", "1 "})
    EXPECT_FALSE(ParseQuantity(text)) << text;
}

TEST(Quantities, InThousandthsAreExactAndRoundAwayFromZero) {
  const std::vector<std::pair<const char*, std::int64_t>> cases{
      {"0", 0},          {"250m", 250}, {"2", 2000},    {"0.1", 100},     {"1e-3", 1},
      {"1n", 1},         {"1500u", 2},  {"-1500u", -2}, {"1Ki", 1024000}, {"9P", 9000000000000000000},
      {"10P", INT64_MAX}};
  for (const auto& [text, count] : cases) EXPECT_EQ(Must(ParseMilliQuantity(text)), count) << text;
  for (const char* text : {"", "m", "1 m", "2cores"}) EXPECT_FALSE(ParseMilliQuantity(text)) << text;
}

TEST(Quantities, PrintWithTheLargestExactSuffix) {
  for (const char* text : {"0", "1023", "10Gi", "1536Mi", "5G", "3Ki"})
    EXPECT_EQ(FormatQuantity(Must(ParseQuantity(text))), text);
}

TEST(LabelSelectors, MatchAndPrintAsKubernetesDoes) {
  const LabelSelector selector = Must(ParseLabelSelector(Yaml(R"({matchLabels: {app: db}, matchExpressions: [
    {key: tier, operator: NotIn, values: [a, b]}, {key: set, operator: Exists}, {key: gone, operator: DoesNotExist}]})")
                                                             .Root()));
  EXPECT_EQ(selector.ToString(), "app=db,tier notin (a,b),set,!gone");
  EXPECT_TRUE(selector.Matches({{"app", "db"}, {"set", ""}}));
  EXPECT_FALSE(selector.Matches({{"app", "db"}, {"set", ""}, {"tier", "b"}}));
  EXPECT_FALSE(selector.Matches({{"app", "db"}, {"set", ""}, {"gone", ""}}));
  EXPECT_FALSE(selector.Matches({{"app", "db"}}));
  EXPECT_EQ(Must(ParseLabelSelector(Yaml(LabelSelectorJson(selector)).Root())), selector);
}

TEST(LabelSelectors, RefuseTextThatWouldChangeTheirMeaning) {
  for (const char* text :
       {"matchLabels: {app: 'a,b=c'}", "matchLabels: {'a b': c}", "matchExpressions: [{key: a, operator: In}]",
        "matchExpressions: [{key: a, operator: Gt, values: ['1']}]", "matchExpressions: [{key: a, operator: Near}]"}) {
    EXPECT_FALSE(ParseLabelSelector(Yaml(text).Root())) << text;
  }
}

TEST(NodeSelectors, TermsAreAlternativesAndAnEmptyOneMatchesNothing) {
  const NodeSelector selector = Must(ParseNodeSelector(Yaml(R"(nodeSelectorTerms: [{},
    {matchExpressions: [{key: cores, operator: Gt, values: ['8']}]}, {matchFields: [{key: metadata.name, operator: In, values: [special]}]}])")
                                                           .Root()));
  EXPECT_TRUE(selector.Matches("n", {{"cores", "9"}}));
  EXPECT_FALSE(selector.Matches("n", {{"cores", "8"}}));
  EXPECT_FALSE(selector.Matches("n", {{"cores", "many"}}));
  EXPECT_TRUE(selector.Matches("special", {}));
}

TEST(WatchStream, DoesNotDependOnHowTheBytesArrive) {
  const std::string bytes = R"({"type":"ADDED","object":{"metadata":{"resourceVersion":"1"}}})"
                            "\n"
                            R"({"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"2"}}})"
                            "\n"
                            R"({"type":"DELETED","object":{"metadata":{"resourceVersion":"3"}}})"
                            "\n";
  for (std::size_t piece = 1; piece <= bytes.size(); ++piece) {
    std::vector<EventType> seen;
    WatchStream stream([&](EventType type, JsonView) { seen.push_back(type); });
    for (std::size_t at = 0; at < bytes.size(); at += piece) Must(stream.Feed(bytes.substr(at, piece)));
    ASSERT_THAT(seen, testing::ElementsAre(EventType::kChanged, EventType::kBookmark, EventType::kDeleted)) << piece;
  }
}

TEST(WatchStream, ReportsErrorsAndEndlessLines) {
  const auto ignore = [](EventType, JsonView) {};
  EXPECT_EQ(WatchStream(ignore)
                .Feed(R"({"type":"ERROR","object":{"code":410}})"
                      "\n")
                .error()
                .http_status,
            410);
  EXPECT_THAT(WatchStream(ignore).Feed(std::string(WatchStream::kMaxEventSize + 1, 'x')).error().message,
              HasSubstr("larger than"));
}

class KubeconfigTest : public testing::Test {
 protected:
  static constexpr const char* kContexts =
      "current-context: c\ncontexts:\n- name: c\n  context: {cluster: k, user: u, namespace: shop}\n";
  static constexpr const char* kRest =
      "clusters:\n- name: k\n  cluster:\n    server: https://[::1]:6443/prefix/\n    certificate-authority: "
      "pki/ca.crt\n"
      "users:\n- name: u\n  user:\n    token: secret\n";

  void ExpectClean(const std::vector<std::string>& paths) const {
    const Config config = Must(LoadKubeconfigs(paths, ""));
    EXPECT_EQ(config.server, "https://[::1]:6443/prefix/");
    EXPECT_EQ(config.ca.file, folder.Path("pki/ca.crt"));
    EXPECT_EQ(config.token.text, "secret");
    EXPECT_EQ(config.ns, "shop");
  }
  std::string Failure(const std::string& text) const {
    return LoadKubeconfigs({folder.Write("config", text)}, "").error().message;
  }

  const std::string clean = std::string(kContexts) + kRest;
  lab::Folder folder;
};

TEST_F(KubeconfigTest, ReadsTheSameHoweverItWasSaved) {
  std::string crlf;
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) {
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
    utf16 += {c, '\0'};
  }
  for (const std::string& text : {clean, crlf, "\xef\xbb\xbf" + crlf, utf16, "---\n" + clean, Yaml(clean).Root().Dump(),
                                  "\xef\xbb\xbf" + Yaml(clean).Root().Dump()}) {
    SCOPED_TRACE(text);
    ExpectClean({folder.Write("config", text)});
  }
}

TEST_F(KubeconfigTest, MergesSeveralFilesWithTheFirstWinningAndPathsFromTheirOwnFolder) {
  ExpectClean({folder.Path("missing"), folder.Write("empty", ""), folder.Write("elsewhere/contexts", kContexts),
               folder.Write("rest", kRest),
               folder.Write("later", "current-context: other\nusers: [{name: u, user: {token: wrong}}]")});
}

TEST_F(KubeconfigTest, NamesWhatIsWrong) {
  EXPECT_THAT(Failure(kRest), HasSubstr("no current-context"));
  EXPECT_THAT(Failure(kContexts), HasSubstr("no cluster named \"k\""));
  EXPECT_THAT(Failure("just text"), HasSubstr("is not a kubeconfig"));
  EXPECT_THAT(Failure(clean + "    client-key-data: '***'\n"), HasSubstr("client-key-data: not valid base64"));
}

TEST_F(KubeconfigTest, RefusesWhatOnlyKubectlCanFollow) {
  for (const std::string field : {"exec", "auth-provider", "as"}) {
    const std::string path = folder.Write("config", fmt::format("{}    {}: x\n", clean, field));
    EXPECT_THAT(Client::Connect({path}, "test").error().message, HasSubstr(field + " is not supported"));
  }
}

TEST(SharedText, EqualTextsAreOneCopyAlsoWhileOtherThreadsDropTheirs) {
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int i = 0; i < 5000; ++i) {
        const SharedText one = std::to_string(i % 3);
        const SharedText other = std::to_string(i % 3);
        ASSERT_EQ(one.View().data(), other.View().data());
        ASSERT_EQ(one.View(), std::to_string(i % 3));
      }
    });
  }
  EXPECT_EQ(SharedText(""), SharedText());
  EXPECT_NE(SharedText("a"), SharedText("b"));
}

// Any path that a test does not add gets a 404 in plain text, as from a proxy.
class FakeApiTest : public testing::Test {
 protected:
  static constexpr Resource kGadgets{"example.com/v1", "gadgets", "Gadget"};

  void Serve(const std::string& path, std::function<http::Response()> reply) {
    routes_[path] = {"GET", [reply = std::move(reply)](const http::Request&) { return reply(); }};
  }
  Client Start() {
    server_ = Must(http::Server::Start({{"127.0.0.1", 0}, routes_}));
    return Must(Client::Create({.server = "http://127.0.0.1:" + std::to_string(server_->Port())}, "test"));
  }

  std::atomic<int> lists = 0;

 private:
  http::Routes routes_;
  std::unique_ptr<http::Server> server_;
};

TEST_F(FakeApiTest, OnlyTheApiServerCanSayThatABuiltInObjectIsGone) {
  Serve("/api/v1/nodes/gone", [] { return http::Response{404, R"({"message":"nodes \"gone\" not found"})"}; });
  Serve("/api/v1/nodes", [this] {
    ++lists;
    return http::JsonResponse("{}");
  });
  const Client client = Start();
  EXPECT_TRUE(client.Get({kNodes, "", "gone"}).error().NotFound());
  EXPECT_TRUE(client.Get({kGadgets, "", "without-its-crd"}).error().NotFound());
  EXPECT_EQ(client.Get({kNodes, "", "behind-a-proxy"}).error().http_status, 0);
  EXPECT_EQ(client.Get({kStorageClasses, "", "behind-a-proxy"}).error().http_status, 0);
  EXPECT_EQ(client.Get({kNodes, "", ""}).error().http_status, 0);
  EXPECT_EQ(lists, 0);
}

}  // namespace
}  // namespace ballast::kube
