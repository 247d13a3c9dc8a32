lungworkup_add_module()
