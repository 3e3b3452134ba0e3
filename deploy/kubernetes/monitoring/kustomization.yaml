# Scraping, alerts and the dashboard, for every model in a namespace: apply it once. Needs the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [podmonitor.yaml, prometheusrule.yaml, ../../grafana]
