# A patch for a Kafka StatefulSet: its pod starts only if Kafka would, and would lose nothing that no other replica has.
# Give the container Kafka's own mounts and user. It must come after any container that formats a new volume.
spec:
  template:
    spec:
      initContainers:
        - name: segscan-gate
          # Any image that has Node 20.19 or later, with segscan installed.
          image: IMAGE_WITH_SEGSCAN
          command:
            [
              "segscan",
              "check",
              "--config",
              "/etc/kafka/server.properties",
              "--startup",
              "--override",
              "node.id=$(NODE_ID)",
            ]
          env:
            # Leave this and --override out if the config has the node's id.
            - name: NODE_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
          # So that `kubectl describe pod` shows why the gate failed.
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: data, mountPath: /var/lib/kafka, readOnly: true }
            - { name: config, mountPath: /etc/kafka, readOnly: true }
