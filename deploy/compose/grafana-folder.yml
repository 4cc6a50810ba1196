apiVersion: 1
providers:
  - name: Wornpath
    type: file
    options:
      path: /etc/grafana/dashboards
