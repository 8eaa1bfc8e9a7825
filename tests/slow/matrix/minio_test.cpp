#include "tests/slow/matrix/matrix.h"

namespace ballast::lab {
namespace {

class Minio : public MatrixTest {
 protected:
  // It has no log to fall behind in.
  std::optional<Fault> FarBehind() override { return std::nullopt; }
  bool TakesAWrite(int member) override {
    const auto put = [&](const char* path) {
      return Client({"curl", "-fsS", "-X", "PUT", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", "admin:open-sesame",
                     "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--data-binary", "",
                     fmt::format("http://{}:9000/{}", Ip(member), path)});
    };
    return put("shop/row") || (put("shop") && put("shop/row"));
  }
};

// MinIO takes every address of the lab for its own. So each server has a port of its own, behind a relay on 9000.
TEST_F(Minio, Matrix) {
  const auto recipe = [this](int member, const Folder&) {
    std::string drives;
    for (int each = 0; each < size; ++each)
      drives += fmt::format(" http://{}:910{}/run/drive{}/data", Hosts::PeerIp(each), each, each);
    return std::vector{fmt::format(R"sh(
mkdir -p data
ln -sfn "$HOME" /run/drive{1}
export MINIO_CI_CD=1 MINIO_UPDATE=off MINIO_BROWSER=off MINIO_ROOT_USER=admin MINIO_ROOT_PASSWORD=open-sesame
exec {0} server --address :910{1} {2})sh",
                                   Installed("minio-server", "minio"), member, drives),
                       fmt::format("exec socat TCP-LISTEN:9000,bind=$IP,reuseaddr,fork TCP:$IP:910{}", member)};
  };
  Launch("minio", "minio/minio:latest", recipe, 4);
  RunMatrix();
}

}  // namespace
}  // namespace ballast::lab
