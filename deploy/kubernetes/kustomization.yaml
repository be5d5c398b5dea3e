# kubectl apply -k deploy/kubernetes. docs/guides/operations.md says what to set first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - disruption-budget.yaml
  - service.yaml
  - ingress.yaml
images:
  # Build it from deploy/Dockerfile, and push it to your own registry.
  - name: lockstep
    newName: packages.example.com/lockstep
    newTag: 0.2.0
configMapGenerator:
  - name: lockstep
    literals:
      - LOCKSTEP_PUBLIC_URL=https://lockstep.example.com
      - LOCKSTEP_BEHIND_PROXY=true
