# A standalone kubelet on containerd. It runs the pods whose manifests are in a directory.

KUBE=/run/kubernetes

# kubelet_start cgroupfs|systemd [CONTAINERD_OPTIONS]
kubelet_start() {
	local under_systemd=false image

	need_command kubelet containerd ctr
	[[ $1 != systemd ]] || { under_systemd=true && systemctl start dbus; }
	scratch_mount "$KUBE"
	mkdir "$KUBE/manifests"
	cat >"$KUBE/containerd.toml" <<-TOML
		version = 2
		root = "$KUBE/containerd"
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/workloads:1"
		disable_apparmor = true
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
		runtime_type = "io.containerd.runc.v2"
		options = { SystemdCgroup = $under_systemd }
	TOML
	cat >"$KUBE/kubelet.yaml" <<-YAML
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		cgroupDriver: $1
		staticPodPath: $KUBE/manifests
		containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
		authentication: {webhook: {enabled: false}}
		authorization: {mode: AlwaysAllow}
		enableServer: false
		healthzPort: 0
		makeIPTablesUtilChains: false
		localStorageCapacityIsolation: false
		evictionHard: {memory.available: 1Mi}
		resolvConf: ""
	YAML
	daemon_start "$KUBE/containerd.log" containerd --config "$KUBE/containerd.toml" "${@:2}"
	wait_until test -S /run/containerd/containerd.sock
	image=$(mktemp -p "$KUBE")
	image_as_archive localhost/workloads:1 >"$image"
	ctr --namespace k8s.io images import "$image"
	defer pods_remove
	daemon_start "$KUBE/kubelet.log" kubelet --config "$KUBE/kubelet.yaml" --root-dir "$KUBE/kubelet" \
		--cert-dir "$KUBE/pki" --hostname-override node --node-ip 127.0.0.1
}

pods_remove() {
	local id

	[[ -n ${BATS_TEST_COMPLETED-} ]] || tail -n 20 "$KUBE"/*.log
	for id in $(ctr --namespace k8s.io tasks list --quiet); do
		ctr --namespace k8s.io tasks delete --force "$id" &>/dev/null || true
	done
}

# pod_create NAMESPACE NAME LABELS_JSON CONTAINER...: the pod NAME-node. Each container runs
# `calls 1000`, and has the box NAME-CONTAINER.
pod_create() {
	local container

	for container in "${@:4}"; do
		box_create "$2-$container"
	done
	jq -n --arg namespace "$1" --arg name "$2" --argjson labels "$3" --arg boxes "$BOXES" '{
		apiVersion: "v1", kind: "Pod", metadata: {$namespace, $name, $labels},
		spec: {
			hostNetwork: true,
			volumes: [$ARGS.positional[] | {name: ., hostPath: {path: "\($boxes)/\($name)-\(.)"}}],
			containers: [$ARGS.positional[] | {
				name: ., image: "localhost/workloads:1", imagePullPolicy: "Never",
				command: ["/bin/calls", "1000"], env: [{name: "GATE", value: "/run/box"}],
				volumeMounts: [{name: ., mountPath: "/run/box"}]}]
		}}' --args "${@:4}" >"$KUBE/new.json"
	mv "$KUBE/new.json" "$KUBE/manifests/$2.json"
}

# pod_await NAME CONTAINER...: until they wait at their gates. containerd gives their ids and pids.
pod_await() {
	local container box id pid status

	for container in "${@:2}"; do
		box=$BOXES/$1-$container
		WAIT_SECONDS=300 POLL_SECONDS=0.5 wait_until test -e "$box/ready"
		while read -r id pid status; do
			if [[ $status != STOPPED && /proc/$pid/root/run/box -ef $box ]]; then
				echo "$id" >"$box/id"
				echo "$pid" >"$box/pid"
			fi
		done < <(ctr --namespace k8s.io tasks list)
	done
}
