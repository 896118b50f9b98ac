data "liveboot_user_data" "packages" {
  cluster = liveboot_cluster.main.spec
}

output "user_data" {
  value = data.liveboot_user_data.packages.rendered
}
