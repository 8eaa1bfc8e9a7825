#include <fmt/core.h>

#include "common/base/system/files.h"
#include "common/base/text.h"
#include "tests/support/cluster_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;

class ClientTest : public ClusterTest {
 protected:
  kube::Client Connect(const std::string& user, const std::string& server = "https://127.0.0.1:6443",
                       const std::string& ca = TheCluster().Ca().File(), const std::string& more = "") {
    const std::string path = folder.Write("config", fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{}", certificate-authority: "{}", {}}}}}]
users: [{{name: u, user: {{{}}}}}])",
                                                                server, ca, more, user));
    return Must(kube::Client::Connect({path}, "test"));
  }

  // The user's name, or the error.
  static std::string WhoAmI(const kube::Client& client) {
    const auto review = client.Post({{"authentication.k8s.io/v1", "selfsubjectreviews", "SelfSubjectReview"}}, "{}");
    return review ? (*review)["status"]["userInfo"]["username"].String() : review.error().message;
  }

  Folder folder;
};

TEST_F(ClientTest, SignsInWithAToken) { EXPECT_EQ(WhoAmI(Connect("token: tenant-token")), "tenant"); }

TEST_F(ClientTest, RereadsATokenFileOnceTheTokenIsRefused) {
  folder.Write("token", "expired\n");
  const kube::Client client = Connect("tokenFile: token");
  EXPECT_THAT(WhoAmI(client), HasSubstr("401"));
  folder.Write("token", "tenant-token\n");
  EXPECT_EQ(WhoAmI(client), "tenant");
}

TEST_F(ClientTest, SignsInWithAClientCertificate) {
  const http::KeyPair pair = TheCluster().Ca().Issue("client", "/CN=operator").Read();
  EXPECT_EQ(WhoAmI(Connect(fmt::format("client-certificate-data: {}, client-key-data: {}",
                                       EncodeBase64(pair.certificate), EncodeBase64(pair.key)))),
            "operator");
}

TEST_F(ClientTest, UsesAServiceAccountFolderOverIpv6) {
  folder.Write("token", kTenantToken);
  folder.Write("namespace", "home");
  folder.Write("ca.crt", TheCluster().Ca().Pem());
  const auto client = Must(kube::Client::Create(Must(kube::InClusterConfig("::1", "6443", folder.Path())), "test"));
  EXPECT_EQ(WhoAmI(client), "tenant");
  EXPECT_EQ(client.Namespace(), "home");
}

TEST_F(ClientTest, TrustsOnlyTheConfiguredAuthority) {
  const Authority other(folder, "other");
  // Makes the real CA one of the system's roots.
  setenv("SSL_CERT_FILE", TheCluster().Ca().File().c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  EXPECT_THAT(WhoAmI(Connect("token: admin-token", "https://127.0.0.1:6443", other.File())),
              HasSubstr("its certificate is not trusted"));
}

TEST_F(ClientTest, ChecksTheServersName) {
  const std::string ca = TheCluster().Ca().File();
  EXPECT_THAT(WhoAmI(Connect("token: admin-token", "https://127.0.0.9:6443")), HasSubstr("IP address mismatch"));
  EXPECT_EQ(WhoAmI(Connect("token: admin-token", "https://127.0.0.9:6443", ca, "tls-server-name: localhost")), "admin");
  EXPECT_THAT(WhoAmI(Connect("token: admin-token", "https://127.0.0.1:6443", ca, "tls-server-name: other")),
              HasSubstr("hostname mismatch"));
}

TEST_F(ClientTest, ListsEveryPage) {
  const kube::Resource maps{"v1", "configmaps", "ConfigMap"};
  for (int i = 0; i < 520; ++i)
    Must(Api().Post({maps, ns}, fmt::format(R"({{"metadata":{{"name":"m{}","labels":{{"a":"b"}}}}}})", i)));
  std::set<std::string> names;
  Must(Api().List({maps, ns, "a in (b,c)"}, [&](JsonView item) { names.insert(item["metadata"]["name"].String()); }));
  EXPECT_EQ(names.size(), 520);
}

TEST_F(ClientTest, ANameCannotLeaveItsPath) {
  for (const char* name : {"..", "../../default", "x?watch=true"})
    EXPECT_FALSE(Api().Get({kube::kPods, ns, name})) << name;
}

}  // namespace
}  // namespace ballast::lab
