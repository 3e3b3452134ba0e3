# Scraping, alerts and the dashboard, for every model in the namespace. Needs the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [podmonitor.yaml, prometheusrule.yaml, ../../grafana]
