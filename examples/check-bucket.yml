# Checks a bucket of tiered storage in 64 shards, and merges their reports. docs/buckets.md has the steps.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: segscan-reports
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 2Gi }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: segscan-check
spec:
  completionMode: Indexed
  # SHARDS below must be the same number.
  completions: 64
  parallelism: 16
  backoffLimitPerIndex: 3
  template:
    spec:
      restartPolicy: Never
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: { type: RuntimeDefault } }
      volumes:
        - name: reports
          persistentVolumeClaim: { claimName: segscan-reports }
      containers:
        - name: segscan
          image: IMAGE_WITH_SEGSCAN
          workingDir: /reports
          volumeMounts:
            - { name: reports, mountPath: /reports }
          securityContext:
            { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 1Gi }
          envFrom:
            # AWS_REGION, and the keys and the endpoint unless the pod's own identity is enough.
            - secretRef: { name: segscan-aws, optional: true }
          env:
            - { name: BUCKET, value: "s3://BUCKET/PREFIX" }
            - { name: SHARDS, value: "64" }
          # Damage is a result, so only a pod with no report fails and is retried.
          # Every pod gives the same --host, by which merge knows that the reports are shards of one check.
          command:
            - sh
            - -c
            - |
              report="shard-${JOB_COMPLETION_INDEX}.json"
              part="${report}.${HOSTNAME}.part"
              segscan check "${BUCKET}" --shard "${JOB_COMPLETION_INDEX}/${SHARDS}" --host bucket --json > "${part}"
              [ $? -le 2 ] && [ -s "${part}" ] && mv "${part}" "${report}"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: segscan-merge
spec:
  # Resume it once segscan-check has ended. It fails unless the bucket is healthy.
  suspend: true
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: { type: RuntimeDefault } }
      volumes:
        - name: reports
          persistentVolumeClaim: { claimName: segscan-reports }
      containers:
        - name: segscan
          image: IMAGE_WITH_SEGSCAN
          workingDir: /reports
          volumeMounts:
            - { name: reports, mountPath: /reports }
          securityContext:
            { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          # The reports are moved away, so that a later run cannot take one for its own.
          command:
            - sh
            - -c
            - |
              run=`mktemp -d "run-XXXXXX"`
              rm -f shard-*.part
              mv shard-*.json "${run}"
              segscan merge "${run}"/shard-*.json --verbose
