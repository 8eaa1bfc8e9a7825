# Patroni with three PostgreSQL members, under an empty class. The image is empty, and the programs are the node's own.
apiVersion: ballast.dev/v1alpha1
kind: SchedulingClass
metadata: {name: empty}
spec: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: patroni, namespace: shop}
rules:
- {apiGroups: [""], resources: [pods, configmaps], verbs: [get, list, watch, create, patch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: patroni, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: patroni}
subjects: [{kind: ServiceAccount, name: default, namespace: shop}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: shop
  annotations: {ballast.dev/scheduling-class: empty}
spec:
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db, cluster-name: db}
    spec:
      containers:
      - name: patroni
        image: localhost/patroni:lab
        command: [patroni]
        env:
        - name: POD
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        - name: PATRONI_CONFIGURATION
          value: |
            scope: db
            name: $(POD)
            kubernetes: {namespace: shop, labels: {app: db}}
            restapi: {listen: "0.0.0.0:8008", connect_address: "$(IP):8008"}
            bootstrap:
              dcs: {ttl: 30, loop_wait: 2, retry_timeout: 10}
              initdb: [no-sync]
            postgresql:
              listen: "0.0.0.0:5432"
              connect_address: "$(IP):5432"
              data_dir: /data/postgres
              pgpass: /data/pgpass
              bin_dir: /usr/lib/postgresql/15/bin
              authentication: {superuser: {username: postgres}, replication: {username: standby, password: standby}}
              basebackup: [no-sync, {checkpoint: fast}]
              parameters: {unix_socket_directories: "", shared_buffers: 16MB}
              pg_hba: [host all all 0.0.0.0/0 trust, host replication all 0.0.0.0/0 trust]
        readinessProbe:
          httpGet: {path: /readiness, port: 8008}
          periodSeconds: 2
          timeoutSeconds: 3
        volumeMounts:
        - {name: data, mountPath: /data}
        - {name: programs, mountPath: /usr, readOnly: true}
      volumes:
      - {name: programs, hostPath: {path: /usr}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      storageClassName: local
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 512Mi}
