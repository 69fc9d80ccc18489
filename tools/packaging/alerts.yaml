# Prometheus alerts on `ctbpf export --with why`. Name this file under rule_files.
groups:
  - name: ctbpf
    rules:
      - alert: ContainerIsSlow
        # Using the CPU is no fault in itself, and the two others have alerts of their own.
        expr: sum_over_time(ctbpf_why_finding{rule!~"cpu_bound|deadlock|oom_kill"}[5m]) > on (instance, job, namespace, pod, container, id) group_left count_over_time(ctbpf_container_info[5m]) * 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.container }} is held up: {{ $labels.rule }}"
          description: "For the culprit and the remedy, run on its node: ctbpf why -c {{ $labels.id }}"

      - alert: ContainerIsDeadlocked
        expr: ctbpf_why_finding{rule="deadlock"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Threads of {{ $labels.container }} wait for each other's locks"
          description: "For the cycle, run on its node: ctbpf why -c {{ $labels.id }}"

      - alert: ContainerProcessKilledForMemory
        expr: max_over_time(ctbpf_why_finding{rule="oom_kill"}[10m])
        labels:
          severity: warning
        annotations:
          summary: "The kernel has killed a process of {{ $labels.container }} for lack of memory"

      - alert: CtbpfLosesEvents
        expr: rate(ctbpf_lost_total[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "ctbpf's numbers are incomplete: {{ $labels.cause }}"

      - alert: CtbpfHasStopped
        expr: time() - ctbpf_last_update_timestamp_seconds > 120
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "ctbpf has not updated its metrics for two minutes"
