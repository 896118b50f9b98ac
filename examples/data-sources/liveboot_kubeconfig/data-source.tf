data "liveboot_kubeconfig" "admin" {
  cluster    = liveboot_cluster.main.spec
  depends_on = [liveboot_controller.all]
}

# terraform output -raw kubeconfig > kubeconfig
output "kubeconfig" {
  value     = data.liveboot_kubeconfig.admin.kubeconfig
  sensitive = true
}
