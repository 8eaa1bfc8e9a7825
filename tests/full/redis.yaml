# Redis with a sentinel in each pod. As for Patroni, the programs are the node's own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
  namespace: shop
  annotations: {ballast.dev/scheduling-class: empty}
spec:
  replicas: 3
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      terminationGracePeriodSeconds: 2
      containers:
      - name: redis
        image: localhost/redis:lab
        command:
        - bash
        - -c
        - |
          # Waits until a sentinel names a primary that answers. Only the very first pod needs none.
          [[ $HOSTNAME != cache-0 || -e /data/sentinel.conf ]] || primary=$IP
          until [[ $primary ]]; do
            for peer in 10.96.0.12{0,1,2}; do
              named=`timeout 1 redis-cli -h $peer -p 26379 sentinel get-master-addr-by-name cache | head -n 1`
              if [[ $named && `timeout 1 redis-cli -h $named role` == master* ]]; then primary=$named; fi
            done
          done
          printf '%s\n' "sentinel myid `sha1sum <<<$HOSTNAME | cut -c 1-40`" "sentinel monitor cache $primary 6379 2" \
            "sentinel down-after-milliseconds cache 2000" "sentinel failover-timeout cache 5000" >/data/sentinel.conf
          redis-server /data/sentinel.conf --sentinel &
          [[ $primary == $IP ]] || follow="--replicaof $primary 6379"
          exec redis-server --dir /data --protected-mode no --repl-diskless-sync-delay 0 $follow
        env:
        - name: IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        readinessProbe:
          tcpSocket: {port: 6379}
          periodSeconds: 1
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
