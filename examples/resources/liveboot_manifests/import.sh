terraform import liveboot_manifests.shop shop
