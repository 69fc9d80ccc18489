# `ctbpf export` on every node. docs/deployment.md explains each privilege.
# To keep a recording of each node's last day too, apply the output of: sed 's/^#record //' daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ctbpf
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: ctbpf
  template:
    metadata:
      labels:
        app: ctbpf
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9817"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      containers:
        - name: ctbpf
          image: localhost/ctbpf:0.1.0
          imagePullPolicy: IfNotPresent
          args: [export, --listen, ":9817"]
          env:
            # The runtime's state is read there, wherever the distribution keeps it.
            - {name: CTBPF_HOST_ROOT, value: /proc/1/root}
          ports:
            - {name: metrics, containerPort: 9817}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            capabilities:
              drop: [ALL]
              # SYS_ADMIN is only for Linux 7.2 and later, where perf_event_paranoid is 3 or more.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYS_ADMIN]
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: calls, mountPath: /sys/kernel/tracing, readOnly: true}
#record         - name: recorder
#record           image: localhost/ctbpf:0.1.0
#record           imagePullPolicy: IfNotPresent
#record           args: [record, --all, --dir, /var/lib/ctbpf/recording, --no-store]
#record           env:
#record             - {name: CTBPF_HOST_ROOT, value: /proc/1/root}
#record           resources:
#record             requests: {cpu: 50m, memory: 128Mi}
#record             limits: {memory: 1Gi}
#record           securityContext:
#record             allowPrivilegeEscalation: false
#record             readOnlyRootFilesystem: true
#record             seccompProfile: {type: RuntimeDefault}
#record             appArmorProfile: {type: Unconfined}
#record             seLinuxOptions: {type: spc_t}
#record             capabilities:
#record               drop: [ALL]
#record               add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYS_ADMIN, IPC_LOCK, CHECKPOINT_RESTORE, SETUID, SETGID, KILL]
#record           volumeMounts:
#record             - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
#record             - {name: recordings, mountPath: /var/lib/ctbpf}
      volumes:
#record         - name: recordings
#record           hostPath: {path: /var/lib/ctbpf, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: calls
          hostPath: {path: /sys/kernel/tracing, type: Directory}
