if vim.fn.has("nvim-0.11") == 0 then
  return vim.notify("ir-lsp requires Neovim 0.11 or later.", vim.log.levels.WARN)
end

vim.lsp.enable("ir_lsp")

-- Neovim itself only logs that a server is missing.
vim.api.nvim_create_autocmd("FileType", {
  pattern = "python",
  once = true,
  callback = function()
    local command = vim.lsp.config.ir_lsp.cmd
    if type(command) == "table" and vim.fn.executable(command[1]) == 0 then
      local instructions = "Install ir-lsp, or set `cmd` in vim.lsp.config('ir_lsp', ...)."
      vim.notify(("ir-lsp: cannot find the executable %s. %s"):format(command[1], instructions), vim.log.levels.WARN)
    end
  end,
})
