data "liveboot_kubeconfig" "main" {
  depends_on = [liveboot_controller.all]
  cluster    = liveboot_cluster.main.spec
}

output "kubeconfig" {
  value     = data.liveboot_kubeconfig.main.kubeconfig
  sensitive = true
}
