pf_add_tool(pf2sqlite PkgConfig::sqlite3)
