-- ir-lsp, the language server for TVMScript. Requires Neovim 0.11.
-- This file is self-contained: copy it to ~/.config/nvim/lsp/ and call vim.lsp.enable("ir_lsp").

local anchor_namespace = vim.api.nvim_create_namespace("ir_lsp_scheduled_ir")

--- Displays `buffer` in the current tab page's scheduled IR window, which is opened to the right if there is none.
local function open_pane_window(buffer)
  for _, window in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    if vim.b[vim.api.nvim_win_get_buf(window)].ir_lsp_schedule then
      return vim.api.nvim_win_set_buf(window, buffer)
    end
  end
  vim.api.nvim_open_win(buffer, false, { split = "right" })
end

--- Writes `result`, a response to ir-lsp/scheduledIR, to `pane_buffer` and to the winbar of its windows.
local function render_pane(pane_buffer, result)
  vim.bo[pane_buffer].modifiable = true
  vim.api.nvim_buf_set_lines(pane_buffer, 0, -1, true, vim.split(result.text, "\n", { trimempty = true }))
  vim.bo[pane_buffer].modifiable = false
  for _, window in ipairs(vim.fn.win_findbuf(pane_buffer)) do
    vim.wo[window][0].winbar = result.title:gsub("%%", "%%%%") -- a winbar evaluates the text after a %
  end
end

--- Sets the extmark `anchor_id` (a new one if nil) after the first non-blank character of the zero-based `row`.
--- There it stays with the step when a line is inserted above or below, or the line is replaced.
local function set_anchor(source_buffer, row, anchor_id)
  row = math.min(row, vim.api.nvim_buf_line_count(source_buffer) - 1)
  local column = vim.api.nvim_buf_get_lines(source_buffer, row, row + 1, true)[1]:find("%S") or 0
  local options = { id = anchor_id, right_gravity = false }
  return vim.api.nvim_buf_set_extmark(source_buffer, anchor_namespace, row, column, options), row
end

local function request_scheduled_ir(source_buffer, row, handler)
  local client = vim.lsp.get_clients({ bufnr = source_buffer, name = "ir_lsp" })[1]
  if client then
    local document = vim.lsp.util.make_text_document_params(source_buffer)
    local params = { textDocument = document, position = { line = row, character = 0 } }
    client:request("ir-lsp/scheduledIR", params, handler, source_buffer)
  end
end

--- Opens a pane with `result`, and updates it after each analysis of `source_buffer` until it is closed.
local function create_pane(source_buffer, row, result)
  local pane_buffer = vim.api.nvim_create_buf(false, true)
  vim.b[pane_buffer].ir_lsp_schedule = true
  vim.bo[pane_buffer].modeline = false
  vim.bo[pane_buffer].bufhidden = "wipe"
  vim.bo[pane_buffer].filetype = "python"
  open_pane_window(pane_buffer)
  render_pane(pane_buffer, result)

  local anchor_id = set_anchor(source_buffer, row)
  local function refresh_pane()
    local anchor_row = vim.api.nvim_buf_get_extmark_by_id(source_buffer, anchor_namespace, anchor_id, {})[1]
    if not vim.api.nvim_buf_is_valid(pane_buffer) or not anchor_row then
      vim.api.nvim_buf_del_extmark(source_buffer, anchor_namespace, anchor_id)
      return true -- deletes the autocommand
    end
    anchor_id, anchor_row = set_anchor(source_buffer, anchor_row, anchor_id)
    request_scheduled_ir(source_buffer, anchor_row, function(response_error, new_result)
      if not response_error and vim.api.nvim_buf_is_valid(pane_buffer) then
        render_pane(pane_buffer, new_result or { title = "no step", text = "# The line no longer has a schedule step." })
      end
    end)
  end
  -- The server publishes diagnostics after each analysis, even if they are unchanged.
  vim.api.nvim_create_autocmd("DiagnosticChanged", { buffer = source_buffer, callback = refresh_pane })
end

local function show_scheduled_ir()
  local source_buffer, row = vim.api.nvim_get_current_buf(), vim.fn.line(".") - 1
  request_scheduled_ir(source_buffer, row, function(response_error, result)
    if response_error then
      vim.notify("ir-lsp: " .. response_error.message, vim.log.levels.ERROR)
    elseif result then
      create_pane(source_buffer, row, result)
    else
      vim.notify(("ir-lsp: no schedule step is known on line %d."):format(row + 1))
    end
  end)
end

---@type vim.lsp.Config
return {
  cmd = { "ir-lsp", "server" },
  filetypes = { "python" },
  root_markers = { "pyproject.toml", ".git" },
  on_attach = function(_, buffer)
    local options = { desc = "Show the scheduled IR after the step under the cursor" }
    vim.api.nvim_buf_create_user_command(buffer, "IrLspScheduledIR", show_scheduled_ir, options)
  end,
}
