data "liveboot_kubeconfig" "admin" {
  cluster    = liveboot_cluster.main.spec
  depends_on = [liveboot_controller.all]
}

# It works until the cluster's kubeconfig_version is raised.
# (umask 077; terraform output -raw kubeconfig >kubeconfig)
output "kubeconfig" {
  value     = data.liveboot_kubeconfig.admin.kubeconfig
  sensitive = true
}
