import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.*;
import org.apache.kafka.common.resource.*;

/** Arguments: bootstrap, then `first` or `second`. Between them, the two use every kind of metadata that an admin can set. */
public final class NodeWorkload {
  private static final Map<String, String> SMALL = Map.of(Dialect.SEGMENT_BYTES_CONFIG, "6000", "index.interval.bytes", "1500");

  public static void main(String[] args) throws Exception {
    Cluster cluster = new Cluster(args[0]);
    if (args[1].equals("first")) first(cluster);
    else second(cluster);
    System.exit(0);
  }

  private static void first(Cluster cluster) throws Exception {
    Admin admin = cluster.admin;
    cluster.createTopic("orders", 2, SMALL);
    cluster.createTopic("sessions", 1, SMALL);
    admin.createPartitions(Map.of("orders", NewPartitions.increaseTo(3))).all().get();
    for (int partition = 0; partition < 3; partition++) write(cluster.producer("none"), "orders", partition, 17);
    cluster.createTopic("audit", 1, SMALL);
    write(cluster.producer("none"), "audit", 0, 17);
    admin.deleteRecords(Map.of(new TopicPartition("audit", 0), RecordsToDelete.beforeOffset(10))).all().get();
    cluster.createTopic("payments", 1, SMALL);
    var transactional = cluster.transactionalProducer("payer", "none");
    for (int turn = 0; turn < 5; turn++) {
      transactional.beginTransaction();
      write(transactional, "payments", 0, 3);
      if (turn % 2 == 0) transactional.commitTransaction();
      else transactional.abortTransaction();
    }
    admin.createAcls(List.of(acl("orders", PatternType.LITERAL, AclOperation.READ, AclPermissionType.ALLOW),
        acl("pay", PatternType.PREFIXED, AclOperation.DESCRIBE_CONFIGS, AclPermissionType.DENY),
        acl("gone", PatternType.LITERAL, AclOperation.ALL, AclPermissionType.ALLOW))).all().get();
    quota(admin, Map.of("user", "alice", "client-id", "importer"), "producer_byte_rate", 1024.0);
    quota(admin, Map.of("user", "bob"), "consumer_byte_rate", 2048.0);
    for (String user : List.of("alice", "bob"))
      admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(user, new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 5000), "hunter2"))).all().get();
    ConfigResource broker = new ConfigResource(ConfigResource.Type.BROKER, "1");
    admin.incrementalAlterConfigs(Map.of(broker, List.of(new AlterConfigOp(new ConfigEntry("log.cleaner.threads", "2"), AlterConfigOp.OpType.SET)))).all().get();
  }

  private static void second(Cluster cluster) throws Exception {
    Admin admin = cluster.admin;
    admin.deleteTopics(List.of("sessions")).all().get();
    cluster.setTopicConfig("audit", "retention.bytes", "1073741824");
    admin.deleteAcls(List.of(acl("gone", PatternType.LITERAL, AclOperation.ALL, AclPermissionType.ALLOW).toFilter())).all().get();
    quota(admin, Map.of("user", "bob"), "consumer_byte_rate", null);
    admin.alterUserScramCredentials(List.of(new UserScramCredentialDeletion("bob", ScramMechanism.SCRAM_SHA_512))).all().get();
    for (int partition = 0; partition < 3; partition++) write(cluster.producer("none"), "orders", partition, 9);
    cluster.createTopic("refunds", 1, SMALL);
    write(cluster.producer("none"), "refunds", 0, 4);
  }

  private static void write(KafkaProducer<byte[], byte[]> producer, String topic, int partition, int batches) throws Exception {
    for (int batch = 0; batch < batches; batch++)
      Cluster.sendBatch(producer, IntStream.range(0, 3).mapToObj(at -> new ProducerRecord<>(topic, partition, new byte[] {(byte) at}, "x".repeat(250).getBytes())).toList());
  }

  private static AclBinding acl(String topic, PatternType pattern, AclOperation operation, AclPermissionType permission) {
    return new AclBinding(new ResourcePattern(ResourceType.TOPIC, topic, pattern), new AccessControlEntry("User:alice", "*", operation, permission));
  }

  private static void quota(Admin admin, Map<String, String> entity, String key, Double value) throws Exception {
    var change = new ClientQuotaAlteration(new ClientQuotaEntity(entity), List.of(new ClientQuotaAlteration.Op(key, value)));
    admin.alterClientQuotas(List.of(change)).all().get();
  }
}
