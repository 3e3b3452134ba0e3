apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: streambayes
spec:
  secretTargetRef:
    - {parameter: username, name: streambayes-credentials, key: kafka-username}
    - {parameter: password, name: streambayes-credentials, key: kafka-password}
    - {parameter: ca, name: streambayes-credentials, key: kafka-ca.pem}
