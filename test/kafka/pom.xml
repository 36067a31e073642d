<?xml version="1.0" encoding="UTF-8"?>
<!-- Only fetches jars: support/classpath.ts asks Maven for the classpath and compiles java/ itself. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>segscan</groupId>
  <artifactId>kafka-harness</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.6.1</version>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>kafka-4.4</id>
      <activation>
        <activeByDefault>true</activeByDefault>
      </activation>
      <properties>
        <kafka.version>4.4.0</kafka.version>
      </properties>
      <dependencies>
        <dependency>
          <groupId>org.apache.kafka</groupId>
          <artifactId>kafka-tools</artifactId>
          <version>${kafka.version}</version>
        </dependency>
        <!-- Two writers of tiered storage: Kafka's LocalTieredStorage, and Aiven's plugin on a directory. -->
        <dependency>
          <groupId>org.apache.kafka</groupId>
          <artifactId>kafka-storage</artifactId>
          <version>${kafka.version}</version>
          <classifier>test-fixtures</classifier>
        </dependency>
        <dependency>
          <groupId>io.aiven</groupId>
          <artifactId>tiered-storage-for-apache-kafka-core</artifactId>
          <version>1.0.0</version>
          <exclusions>
            <exclusion>
              <groupId>com.github.luben</groupId>
              <artifactId>zstd-jni</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
        <dependency>
          <groupId>io.aiven</groupId>
          <artifactId>tiered-storage-for-apache-kafka-storage-filesystem</artifactId>
          <version>1.0.0</version>
        </dependency>
      </dependencies>
    </profile>
    <!-- The oldest release that a rebuild is tested on. -->
    <profile>
      <id>kafka-3.9</id>
      <properties>
        <kafka.version>3.9.1</kafka.version>
      </properties>
    </profile>
    <!-- Still writes magic 0 and 1. ZooKeeper comes with it as a dependency. -->
    <profile>
      <id>kafka-2.8</id>
      <properties>
        <kafka.version>2.8.2</kafka.version>
      </properties>
    </profile>
  </profiles>
</project>
