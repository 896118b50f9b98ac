resource "liveboot_manifests" "network" {
  depends_on = [liveboot_controller.c1, liveboot_worker.w1]

  cluster = liveboot_cluster.main.spec
  name    = "network"
  # Flannel's file has the default range written in it.
  manifests       = [replace(file("${path.module}/kube-flannel.yml"), "10.244.0.0/16", liveboot_cluster.main.pod_cidr)]
  wait_for_ready  = true
  wait_for_nodes  = true
  keep_on_destroy = true
}

# The provisioner puts volumes in /opt/local-path-provisioner, which outlasts a reimage.
resource "liveboot_manifests" "storage" {
  depends_on = [liveboot_manifests.network]

  cluster = liveboot_cluster.main.spec
  name    = "storage"
  manifests = [
    file("${path.module}/local-path-storage.yaml"),

    # The default class, whose volumes outlive their claims.
    yamlencode({
      apiVersion = "storage.k8s.io/v1"
      kind       = "StorageClass"
      metadata = {
        name        = "local"
        annotations = { "storageclass.kubernetes.io/is-default-class" = "true" }
      }
      provisioner       = "rancher.io/local-path"
      reclaimPolicy     = "Retain"
      volumeBindingMode = "WaitForFirstConsumer"
    }),
  ]
  wait_for_ready  = true
  keep_on_destroy = true
}
