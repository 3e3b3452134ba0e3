apiVersion: 1
providers:
  - name: streambayes
    type: file
    options:
      path: /etc/grafana/dashboards
