# The persistent partition goes on the smallest disk.
resource "liveboot_worker" "w1" {
  cluster        = liveboot_cluster.main.spec
  name           = "w1"
  mac            = "52:54:00:00:00:21"
  address        = "192.0.2.21"
  bmc            = { url = "ipmi://198.51.100.21" }
  enable_install = false

  depends_on = [liveboot_controller.all]
}

variable "backup_token" {
  type      = string
  ephemeral = true
}

resource "liveboot_worker" "storage" {
  cluster        = liveboot_cluster.main.spec
  name           = "storage"
  mac            = "52:54:00:00:00:22"
  address        = "192.0.2.22"
  bmc            = { url = "ipmi://198.51.100.22", boot_mode = "legacy" }
  enable_install = false
  persist_disk   = "/dev/disk/by-id/wwn-0x5000c500a1b2c3d4"
  kernel_args    = ["console=ttyS1,115200"]

  volumes = {
    longhorn = { path = "/var/lib/longhorn", filesystem = "xfs", rotational = true, min_size = "4TB" }
    images   = { path = "/var/lib/containerd", disk = "/dev/disk/by-id/nvme-eui.0025388b91c2d3e4" }
  }

  # This node alone gets it, beside the cluster's.
  extensions = { tailscale = "1.80.0" }

  node_labels = { "topology.kubernetes.io/zone" = "rack-2" }
  node_taints = ["dedicated=storage:NoSchedule"]

  files = {
    "/etc/backup/config" = { content = "keep_days = 14\n" }
  }
  secret_files_wo         = { "/etc/backup/token" = var.backup_token }
  secret_files_wo_version = 1

  depends_on = [liveboot_controller.all]
}
