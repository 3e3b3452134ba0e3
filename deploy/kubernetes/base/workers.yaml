# What the two roles share is in pod.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: streambayes-learner
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: learner}
  template:
    metadata:
      labels: {app.kubernetes.io/component: learner}
    spec:
      containers:
        - name: worker
          args: [run, --role, learner]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: streambayes-classifier
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: classifier}
  template:
    metadata:
      labels: {app.kubernetes.io/component: classifier}
    spec:
      containers:
        - name: worker
          args: [run, --role, classifier]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streambayes-classifier
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: classifier}
