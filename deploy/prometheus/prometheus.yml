global:
  scrape_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  # Compose's DNS answers a service's name with the address of every replica.
  - job_name: streambayes
    dns_sd_configs:
      - names: [learner, classifier]
        type: A
        port: 9464
        refresh_interval: 5s
