# Give rendered to the resource that rents the server.
data "liveboot_user_data" "packages" {
  cluster = liveboot_cluster.main.spec
}
