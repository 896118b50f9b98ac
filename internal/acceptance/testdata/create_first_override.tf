resource "liveboot_worker" "all" {
  lifecycle {
    create_before_destroy = true
  }
}
