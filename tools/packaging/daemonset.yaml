# `ctbpf export` on every node that runs containerd. docs/deployment.md explains each privilege.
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
          ports:
            - {name: metrics, containerPort: 9817}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH]
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: tasks, mountPath: /run/containerd/io.containerd.runtime.v2.task, readOnly: true}
            - {name: calls, mountPath: /sys/kernel/tracing, readOnly: true}
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # Not all of /run/containerd: its socket is as good as root.
        - name: tasks
          hostPath: {path: /run/containerd/io.containerd.runtime.v2.task, type: Directory}
        - name: calls
          hostPath: {path: /sys/kernel/tracing, type: Directory}
