#include <filesystem>

#include "cli/cluster/object_stream.h"
#include "common/base/yaml.h"
#include "tests/unit/cli/saved.h"

namespace ballast::cli {
namespace {

constexpr const char* kNodeA = R"({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "x": "]}\"\\"}})";
constexpr const char* kNodeB = R"({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "b"}})";

class Dumps : public Saved {
 protected:
  // The nodes' names, or the error.
  static std::string NodesIn(const Result<SavedCluster>& dump) {
    if (!dump) return dump.error().message;
    std::string names;
    for (const kube::ObjectPtr& node : dump->objects.List(kube::kNodes, "")) names += node->name;
    return names;
  }
  const std::string list = fmt::format(R"({{"apiVersion": "v1", "items": [{}, {}], "kind": "List"}})", kNodeA, kNodeB);
};

TEST_F(Dumps, ReadTheSameInEveryFormThatPeopleSave) {
  const std::string block =
      "apiVersion: v1\r\nitems:\r\n- {apiVersion: v1, kind: Node, metadata: {name: a}}\r\nkind: List\r\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : list) utf16 += {c, '\0'};
  for (
      const std::string& text : {
          list,
          "\xEF\xBB\xBF" + list,
          utf16,
          fmt::format("{}\n{}", kNodeA, kNodeB),
          fmt::format("{}\n---\n{}", kNodeA, kNodeB),
          fmt::format("{}\n==== START logs for container a of pod a/a ====\n{{\"level\": [\nno end of line"
                      "==== END logs for container a of pod a/a ====\n{}\nCluster info dumped to standard output\n",
                      kNodeA, kNodeB),
          fmt::format("[{}, {}]", kNodeA, kNodeB),
          fmt::format("[{}]", list),
          fmt::format("# saved on Friday\n---\n{}---\n---\n{}\n...\n", block, kNodeB),
          block + fmt::format("apiVersion: v1\nitems:\n- {}\nkind: List\n", kNodeB),
          std::string(
              R"({"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}]})"),
          std::string("kind: List\nitems:\n- &n {apiVersion: v1, kind: Node, metadata: {name: a}}\n- {<<: *n, "
                      "metadata: {name: b}}\n"),
      }) {
    EXPECT_EQ(NodesIn(Read(text)), "ab") << text;
  }
  folder.Write("cluster/one.json", kNodeA);
  folder.Write("cluster/deeper/two.YML", kNodeB);
  folder.Write("cluster/notes.txt", "{");
  folder.Write("cluster/._one.json", "{");
  EXPECT_EQ(NodesIn(ReadDump({folder.Path("cluster"), folder.Path("cluster/one.json")}, registry, progress)), "ab");
}

TEST_F(Dumps, InAFolderPassOverOnlyFilesThatHoldNoObjects) {
  folder.Write("bundle/nodes.json", list);
  folder.Write("bundle/version.json", R"({"major": "1"})");
  folder.Write("bundle/values.yaml", "a: {{ b }}");
  folder.Write("bundle/kubelet.log", "{");
  folder.Write("bundle/manifest.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: db}}");
  const Result<SavedCluster> dump = ReadDump({folder.Path("bundle")}, registry, progress);
  ASSERT_EQ(NodesIn(dump), "ab");
  EXPECT_EQ(dump->passed_over.size(), 4);
  folder.Write("bundle/more.yaml", fmt::format("items:\n- {}\n- {}\n- {{", kNodeA, kNodeB));
  EXPECT_FALSE(ReadDump({folder.Path("bundle")}, registry, progress));
}

TEST_F(Dumps, InYamlMayBeLargerThanWhatIsHeldAtOnce) {
  std::string text = "items:\n";
  for (int i = 0; i < 70; ++i)
    text += "- {apiVersion: v1, kind: ConfigMap, data: {a: " + std::string(1 << 20, 'x') + "}}\n";
  EXPECT_EQ(NodesIn(Read(fmt::format("{}- {}\nkind: List\n", text, kNodeB))), "b");
}

TEST_F(Dumps, MayArriveInPiecesOfAnySize) {
  for (std::size_t size = 1; size < 8; ++size) {
    std::string seen;
    ObjectStream stream({[&](const ObjectStream::Type& /*type*/, JsonView node) {
      seen += node["metadata"]["name"].String() + node["metadata"]["x"].String();
      return Status();
    }});
    for (std::size_t at = 0; at < list.size(); at += size)
      lab::Must(stream.Feed(std::string_view(list).substr(at, size)));
    lab::Must(stream.Finish());
    EXPECT_EQ(seen, R"(a]}"\b)");
  }
}

TEST_F(Dumps, ThatAreBrokenOrHugeAreRefusedWithTheCause) {
  std::string laughs = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 60; ++i) laughs += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {list.substr(0, list.size() - 20), "cut off"},
           {fmt::format("apiVersion: v1\nitems:\n- {}\n", kNodeA), "cut off"},
           {"kind: Node\nmetadata: {name: a}\nkind: Node\nmetadata: {name: b}\n", "---"},
           {"NAME READY\ndb-0 1/1\n", "not what `kubectl get"},
           {"{apiVersion: v1, kind: Pod, metadata: {name: db-0}}", "db-0 has no namespace"},
           {"{\"a\":\n\n tru}", "line 3: not valid JSON"},
           {"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a, namespace: a}, spec: {replicas: '3'}}",
            "whole number"},
           {"{apiVersion: v1, kind: Node, metadata: {name: a, labels: {zone: 1}}}", "Node a: the label zone is 1"},
           {laughs, "aliases"},
           {", a: b", "not valid YAML: line 1"},
           {std::string(8 << 20, '['), "nested deeper"},
           {"a: " + std::string(33 << 20, 'x'), "over 32 MiB"},
           {fmt::format("{}\nError from server", kNodeA), "line 2: not valid JSON"},
           {fmt::format("{}\n==== START logs for container a\n", kNodeA), "cut off"},
           {"a: " + std::string(600, '[') + std::string(600, ']'), "nested deeper"},
           {R"({"a":)" + std::string(600, '['), "nested deeper"},
           {R"({"a":")" + std::string(17 << 20, 'x'), "over 16 MiB"}}) {
    EXPECT_THAT(NodesIn(Read(text)), testing::HasSubstr(cause)) << text.substr(0, 80);
  }
  const std::string sparse = folder.Write("huge.yaml", "kind: List\n");
  std::filesystem::resize_file(sparse, 1 << 30);
  EXPECT_THAT(NodesIn(ReadDump({sparse}, registry, progress)), testing::HasSubstr("huge.yaml: it is not UTF-8"));
  EXPECT_THAT(NodesIn(ReadDump({folder.Write("bundle.tar.gz", "")}, registry, progress)),
              testing::HasSubstr("archive"));
  EXPECT_THAT(NodesIn(ReadDump({folder.Path("none")}, registry, progress)), testing::HasSubstr("No such file"));
}

TEST(YamlMerges, GiveWayToAMapsOwnKeys) {
  EXPECT_EQ(lab::Must(ParseYaml("{a: &a {x: 1, y: 1}, b: {<<: [*a, {z: 3}], y: 2}}")).at(0)["b"].Dump(),
            R"({"y":2,"x":1,"z":3})");
}

}  // namespace
}  // namespace ballast::cli
