import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaFilter;

/** Argument: bootstrap. Prints the cluster's state as the admin client describes it. */
public final class AdminView {
  public static void main(String[] args) throws Exception {
    Admin admin = new Cluster(args[0]).admin;
    var names = admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get();
    var quorum = admin.describeMetadataQuorum().quorumInfo().get();
    var view = Map.of(
        "clusterId", admin.describeCluster().clusterId().get(),
        "brokers", admin.describeCluster().nodes().get().stream().map(node -> Map.of("id", node.id(), "host", node.host(), "port", node.port())).toList(),
        "features", admin.describeFeatures().featureMetadata().get().finalizedFeatures().entrySet().stream()
            .collect(Collectors.toMap(Map.Entry::getKey, entry -> entry.getValue().maxVersionLevel())),
        "quorum", Map.of("leader", quorum.leaderId(), "epoch", quorum.leaderEpoch(), "voters",
            quorum.voters().stream().map(voter -> Map.of("id", voter.replicaId(), "directoryId", voter.replicaDirectoryId().toString())).toList()),
        "topics", admin.describeTopics(names).allTopicNames().get().values().stream().map(topic -> topic(admin, topic)).toList(),
        "brokerConfigs", configs(admin, ConfigResource.Type.BROKER, "1", ConfigEntry.ConfigSource.DYNAMIC_BROKER_CONFIG),
        "acls", admin.describeAcls(AclBindingFilter.ANY).values().get().stream().map(acl -> Map.of(
            "resourceType", acl.pattern().resourceType(), "resourceName", acl.pattern().name(), "patternType", acl.pattern().patternType(),
            "principal", acl.entry().principal(), "host", acl.entry().host(), "operation", acl.entry().operation(), "permission", acl.entry().permissionType())).toList(),
        "quotas", admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get().entrySet().stream()
            .map(quota -> Map.of("entity", quota.getKey().entries(), "values", quota.getValue())).toList(),
        "scramUsers", admin.describeUserScramCredentials().all().get().values().stream().flatMap(user -> user.credentialInfos().stream()
            .map(info -> Map.of("name", user.name(), "mechanism", info.mechanism().mechanismName(), "iterations", info.iterations()))).toList());
    System.out.println(new ObjectMapper().writeValueAsString(view));
    System.exit(0);
  }

  private static Map<String, Object> topic(Admin admin, TopicDescription topic) {
    var partitions = topic.partitions().stream().map(partition -> Map.of(
        "partition", partition.partition(), "leader", partition.leader().id(), "replicas", ids(partition.replicas()), "isr", ids(partition.isr()))).toList();
    var configs = configs(admin, ConfigResource.Type.TOPIC, topic.name(), ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG);
    return Map.of("name", topic.name(), "id", topic.topicId().toString(), "configs", configs, "partitions", partitions);
  }

  private static List<Integer> ids(List<Node> nodes) {
    return nodes.stream().map(Node::id).toList();
  }

  private static Map<String, String> configs(Admin admin, ConfigResource.Type type, String name, ConfigEntry.ConfigSource source) {
    ConfigResource resource = new ConfigResource(type, name);
    Config all = admin.describeConfigs(List.of(resource)).values().get(resource).toCompletionStage().toCompletableFuture().join();
    return all.entries().stream().filter(entry -> entry.source() == source).collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value));
  }
}
