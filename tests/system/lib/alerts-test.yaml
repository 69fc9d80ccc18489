# For `promtool test rules`: each alert fires for its own fault, and for nothing else.
rule_files: [../../../tools/packaging/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ctbpf_container_info{container="web",id="1",image="i"}', values: 1x20}
      - {series: 'ctbpf_why_finding{container="web",id="1",rule="lock_wait"}', values: 1x20}
      - {series: 'ctbpf_why_finding{container="web",id="1",rule="cpu_bound"}', values: 1x20}
      - {series: 'ctbpf_why_finding{container="web",id="1",rule="disk_wait"}', values: _x6 1 stale}
      - {series: 'ctbpf_why_finding{container="db",id="2",rule="deadlock"}', values: _x9 1x10}
      - {series: 'ctbpf_why_finding{container="job",id="3",rule="oom_kill"}', values: _x9 1 stale}
      - {series: 'ctbpf_lost_total{cause="ring_full"}', values: 0+600x20}
      - {series: 'ctbpf_lost_total{cause="map_full"}', values: 5x20}
      - {series: ctbpf_last_update_timestamp_seconds, values: 0+60x5 300x15}
    promql_expr_test:
      - expr: count by (alertname, rule, cause) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (alertname, rule, cause) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="ContainerIsSlow",rule="lock_wait"}', value: 1}
          - {labels: '{alertname="ContainerIsDeadlocked",rule="deadlock"}', value: 1}
          - {labels: '{alertname="ContainerProcessKilledForMemory",rule="oom_kill"}', value: 1}
          - {labels: '{alertname="CtbpfLosesEvents",cause="ring_full"}', value: 1}
          - {labels: '{alertname="CtbpfHasStopped"}', value: 1}
