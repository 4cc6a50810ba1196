global:
  scrape_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: wornpath
    # A worker that has a token needs it here too:
    # authorization: { credentials_file: /run/secrets/wornpath-token }
    static_configs:
      - targets: ["worker:6066"]
