# Comuns. Toda linha pode usar { $product }.

email = E-mail
password = Senha
workspace = Espaço de trabalho
role = Função
role-viewer = Leitor
role-editor = Editor
role-admin = Administrador
role-operator = Operador
allow = Permitir
deny = Negar
back-home = Voltar para { $product }
try-again = Tentar novamente
sign-out = Sair
nav-admin = Administração
nav-skip = Ir para o conteúdo
nav-label = Principal
nav-home = Assistentes
nav-approvals = Aprovações
nav-activity = Atividade
nav-tokens = Tokens
copy = Copiar
copied = Copiado
access = Acesso
access-admin = API de administração
access-admin-lead = Para scripts que gerenciam pessoas, clientes e tokens com os seus direitos. Não funciona em um assistente.
access-write = Ler e alterar
last-used = Último uso
expires = Expira
client-token = Token pessoal
client-token-or-test = Um token pessoal ou um teste
client-browser = Seu navegador
client-unknown = Um aplicativo
client-admin = Teste de um administrador
client-named-token = Token “{ $name }”
access-viewer = Onde sua função é Leitor, um assistente só pode ler.
workspace-disabled = Espaço de trabalho desativado

## Entrada

sign-in-title = Entrar
sign-in-lead = Use sua conta de { $product }.
sign-in-lead-client = Um aplicativo quer se conectar a { $product }. Em seguida, você verá o que ele pede.
sign-in-with = Continuar com { $provider }
sign-in-or = ou
sign-in-submit = Entrar
sign-in-help = Não tem conta ou esqueceu a senha? Peça um link ao administrador.

## Convites e redefinição de senha

link-invitation-title = Boas-vindas a { $product }
link-reset-title = Redefina sua senha
link-lead = Escolha a senha que você usará para entrar.
link-password = Nova senha
link-password-hint = Pelo menos 8 caracteres. Algumas palavras sem relação entre si funcionam bem.
link-submit = Salvar e entrar

## Contas vinculadas

nav-linked-accounts = Contas vinculadas
linked-lead = Seus assistentes usam estas contas suas ao acessar outros serviços pelo { $product }.
linked-none = Nenhuma das suas ferramentas precisa de uma conta sua.
linked-yes = Vinculada
linked-no = Não vinculada
linked-refused = Não aceita
linked-link = Vincular
linked-unused = Não é mais usada
linked-rejected-title = { $source } não aceitou sua conta
linked-rejected = O que você vinculou pode ter expirado ou sido revogado. Substitua-o e peça ao seu assistente que tente de novo.
linked-remove = Remover
linked-remove-hint = Remover uma conta apaga a chave ou os tokens dela aqui. Para cancelá-los também no serviço, use as configurações dele.
linked-ask-title = Vincule sua conta de { $source }
linked-ask = Seu assistente precisa dela para usar { $source } em seu nome.
linked-done-title = Sua conta de { $source } está vinculada
linked-done = Volte ao seu assistente e peça que ele tente de novo.
linked-origin = Usada em
linked-key = Chave de API
linked-key-hint = Ela é guardada com criptografia e não é entregue ao seu assistente.
linked-key-help = Encontre sua chave
linked-key-save = Salvar chave
linked-key-replace = Substituir chave
linked-again = Vincular de novo
problem-foreign-link-title = Este link não pode ser usado
problem-foreign-link = Ele foi criado para outra pessoa ou não funciona mais. Confira quem está conectado ou peça ao seu assistente que tente de novo.
problem-unfit-key-title = Isso não é uma chave
problem-unfit-key = Uma chave é uma só palavra, sem espaços, acentos nem ponto e vírgula. Copie-a de novo, sozinha.
problem-link-declined-title = Sua conta não foi vinculada
problem-link-declined = A vinculação foi cancelada ou recusada, e nada foi alterado.
problem-link-failed-title = A vinculação não está funcionando
problem-link-failed = O serviço não deu uma resposta válida. Se isso continuar, avise seu administrador.

## Consentimento

consent-title = Conectar “{ $client }” a { $product }?
consent-lead = Ele agirá em seu nome e nunca poderá fazer mais do que sua função permite.
consent-unnamed = Aplicativo sem nome
consent-verified = Domínio verificado: { $host }
consent-added = Adicionado pelo administrador
consent-unverified = Sem domínio verificado
consent-unverified-advice = Este aplicativo não foi verificado e escolheu o próprio nome. Só permita se você acabou de pedir que ele se conecte.
consent-local-advice = Qualquer programa neste dispositivo pode se passar por este aplicativo. Só permita se você acabou de pedir que ele se conecte.
consent-account = Sua conta
consent-endpoint = Endpoint
consent-destination = Leva você a
consent-this-device = neste dispositivo
consent-access = O que ele pode fazer
consent-narrows = Você já deu mais acesso a este aplicativo. Escolher “Somente leitura” vale também para os acessos anteriores dele neste espaço de trabalho.
consent-read-only = Somente leitura
consent-everything = Tudo o que ele pede
consent-other-scope = Usar as ferramentas que exigem “{ $scope }”.
consent-switch = Usar outra conta

## Escopos. O id é scope- mais o nome do escopo, com - no lugar do que não for letra ou dígito.

scope-mcp-read = Consultar e ler seus dados.
scope-mcp-write = Criar, alterar e excluir seus dados.

## Assistentes

home-title = Conectar um assistente
home-lead = Deixe o assistente que você já usa trabalhar em { $product } por você. Você escolhe o que ele pode fazer e pode desconectá-lo quando quiser.
home-connected = Suas conexões
home-disconnect = Desconectar
home-choose = Escolha seu assistente
home-set-up = Configurar
home-progress = Continuar no passo { $step }
home-is-connected = Conectado
home-other = Usa outro? Adicione este endereço a ele como conector ou servidor MCP.
home-can = O que um assistente pode fazer por você
home-reads = Consultar
home-writes = Fazer alterações
home-asks = Exige aprovação
home-show-more = Mostrar mais
home-more = E mais { $count }.
home-no-tools = Sua função não tem ferramentas neste espaço de trabalho.
home-cannot = O que ele não pode fazer
home-limit-role = Fazer mais do que a sua função permite.
home-limit-read-only = Alterar algo, se você escolher “Somente leitura” ao conectá-lo.
home-limit-writes = Criar, alterar ou excluir qualquer coisa.
home-limit-approval = Executar uma ação que exige aprovação antes que uma pessoa a veja e permita.
home-limit-redacted = Ler os campos sensíveis que { $product } oculta.
home-limit-unseen = Agir sem ser visto: tudo o que ele faz aparece em Atividade.

## Guias. Uma linha guide-ID-PASSO substitui connect-PASSO em um guia, e pode citar { $assistant } e { $name }.

connect-title = Conectar { $assistant }
connect-no-oauth = Aqui, os assistentes se conectam com um token pessoal, e { $assistant } talvez não aceite um.
connect-token = Crie um token pessoal. Ele vem com a configuração para colar em { $assistant }.
connect-restart = Reinicie { $assistant } para que leia a nova configuração.
connect-unreachable = { $assistant } se conecta pela internet e por isso não alcança este endereço. Peça um endereço público ao administrador ou escolha um assistente que rode neste computador.
connect-choose-title = Escolha seu assistente
connect-choose-again = Escolher outro
connect-copy-title = Copie o endereço
connect-install = Ou adicione a { $assistant } com um clique
connect-configure-title = Configure { $assistant }
connect-configure = Em { $assistant }, adicione o endereço como conector ou servidor MCP.
connect-allow-title = Conecte
connect-connect = Peça a { $assistant } que se conecte.
connect-allow = Quando { $product } abrir no navegador, confira o que é pedido e escolha Permitir.
connect-confirm-title = Confirme
connect-waiting = Aguardando a conexão de { $assistant }…
connect-check = Verificar agora
connect-arrived = { $assistant } está conectado.
connect-try = Cole isto em uma nova conversa para experimentar.
connect-prompt = O que você pode fazer por mim em { $product }? Mostre consultando algo, sem alterar nada.
connect-next = Pronto, próximo passo
connect-is-done = (concluído)
guide-claude-configure = No Claude, abra Personalizar → Conectores, escolha + e depois Adicionar conector personalizado, e cole o endereço. Nos planos Team e Enterprise, um proprietário precisa adicioná-lo antes.
guide-claude-connect = Escolha Conectar ao lado do novo conector.
guide-claude-desktop-configure = No aplicativo, abra Personalizar → Conectores, escolha + e depois Adicionar conector personalizado, e cole o endereço. Ele também funcionará no Claude na web.
guide-claude-desktop-connect = Escolha Conectar ao lado do novo conector.
guide-claude-code-configure = Execute isto em um terminal.
guide-claude-code-connect = No Claude Code, digite /mcp, selecione { $name } e escolha Authenticate.
guide-chatgpt-configure = No ChatGPT na web, ative Configurações → Segurança e login → Modo de desenvolvedor. Depois abra Plugins, escolha + e cole o endereço. No trabalho, talvez um administrador precise liberar isso antes.
guide-chatgpt-connect = Escolha OAuth como autenticação e conclua a criação.
guide-codex-configure = Execute isto em um terminal.
guide-codex-connect = Se o navegador não abrir, execute “codex mcp login { $name }”.
guide-cursor-configure = Se você não usou o botão, adicione isto ao arquivo ~/.cursor/mcp.json.
guide-cursor-connect = Nas configurações do Cursor, encontre { $name } entre os servidores MCP e conecte-o.
guide-vs-code-configure = Se você não usou o botão, adicione isto ao arquivo .vscode/mcp.json do seu projeto.
guide-vs-code-connect = Execute “MCP: List Servers” na Paleta de Comandos e inicie { $name }.

## Tokens pessoais

tokens-title = Tokens pessoais
tokens-lead = Para scripts e assistentes que não conseguem entrar pelo navegador. Quem tem um token pode agir como você.
tokens-none = Você não tem tokens.
tokens-unnamed = Token sem nome
tokens-expired = Expirado
tokens-revoke = Revogar
tokens-new = Novo token
tokens-name = Nome
tokens-name-example = Notebook do trabalho
tokens-create = Criar token
token-title = Seu novo token
token-once = Copie agora: ele não será mostrado de novo. Guarde-o como uma senha, fora de arquivos compartilhados.
token-itself = Token
token-address = Endereço
token-done = Já copiei

## Atividade

activity-title = Sua atividade recente
activity-lead = O que assistentes e tokens fizeram em seu nome, do mais recente ao mais antigo.
activity-none = Nada ainda.
activity-older = Mais antigas
outcome-ok = Concluída
outcome-error = Falhou
outcome-denied = Recusada
outcome-invalid = Não compreendida
outcome-cancelled = Cancelada
outcome-unknown = Resultado desconhecido
outcome-held = Pediu aprovação
activity-see-approval = Ver a aprovação
activity-rate-limited = Limite de solicitações atingido

## Aprovações

approvals-lead = Algumas ações só são executadas depois que uma pessoa as permite. Estas são do último dia.
approvals-script-lead = Um script parou para perguntar sobre estas ações. Decida cada uma e depois diga ao assistente para continuar.
approvals-none = Nada está aguardando você.
approval-title = Permitir esta ação?
approval-about = O que esta ferramenta faz
approval-no-arguments = Ela é enviada sem mais detalhes.
approval-tool = Ferramenta
approval-client = Pedida por
approval-caller = Em nome de
approval-decided-by = Decidida por
approval-all = Todas as aprovações
approval-pending = Aguardando
approval-pending-lead = Nada foi feito ainda. Se você permitir, ela poderá ser executada uma vez, exatamente como aparece aqui.
approval-allowed = Permitida
approval-allowed-lead = Volte ao assistente e peça que ele continue.
approval-denied = Negada
approval-denied-lead = A ação não será executada. Você pode fechar esta página.
approval-used = Permitida e usada
approval-used-lead = O assistente usou esta aprovação. Para repetir a ação, é preciso uma nova.
approval-expired = Expirada
approval-expired-lead = A ação não foi executada. Se ainda quiser, peça ao assistente que tente de novo.
approvals-count = aguardando
approvals-waiting = Aguardando você
approvals-others = Outras
approvals-cut = Abra para ver o resto.
approvals-select-all = Selecionar todas
approvals-allow-chosen = Permitir selecionadas
approvals-deny-chosen = Negar selecionadas
approvals-none-chosen = Nada foi selecionado, então nada foi decidido.
approvals-some-too-late = Não decididas, porque já tinham sido executadas, expirado ou sido negadas: { $name }. As demais foram decididas.
done-allowed-several = Chamadas permitidas: { $name }. Os assistentes já podem continuar.
done-denied-several = Chamadas negadas: { $name }.
approval-too-late = Sua decisão chegou tarde demais para mudar isto. Ela consta na auditoria.
approval-withdraw = Retirar a aprovação
approval-second-person = Aguardando outra pessoa
approval-second-person-lead = Nada foi feito ainda. Você não pode decidir sua própria chamada: envie o endereço desta página a quem aprova chamadas neste espaço de trabalho.
approval-ended = Como terminou: { $outcome }.
approval-not-ended = A chamada foi enviada, e ainda não se sabe como terminou.
problem-no-approval-title = Esta aprovação não está aqui
problem-no-approval = Ela é antiga ou é de outra pessoa. Confira se você entrou com a conta que o assistente usa.

## Horários

time-never = nunca
time-now = agora mesmo
time-minutes-ago = há { $count } min
time-hours-ago = há { $count } h
time-days-ago = há { $count } dias
time-in-minutes = em { $count } min
time-in-hours = em { $count } h
time-in-days = em { $count } dias

## Problemas

problem-signed-out-title = Sua sessão terminou
problem-signed-out = Entre novamente para continuar.
problem-stale-form-title = Esta página expirou
problem-stale-form = Nada foi alterado. Verifique se os cookies estão permitidos e tente novamente.
problem-wrong-password-title = Não foi possível entrar
problem-wrong-password = O e-mail ou a senha não confere.
problem-too-many-attempts-title = Muitas tentativas
problem-too-many-attempts = Aguarde 15 minutos, use um navegador em que você já tenha entrado ou peça ao administrador um link para redefinir a senha.
problem-too-many-attempts-here-title = Muitas tentativas
problem-too-many-attempts-here = Aguarde 15 minutos ou peça ao administrador um link para redefinir a senha.
problem-wrong-current-password-title = Sua senha não foi alterada
problem-wrong-current-password = A senha atual não confere.
problem-via-token-title = Esta conta não pode fazer isso
problem-via-token = Ela foi convidada pela API de administração, então não pode decidir aprovações nem dar uma senha a alguém. Peça a um operador um link de redefinição de senha, que remove esse limite.
problem-form-already-sent-title = Este formulário já foi enviado
problem-form-already-sent = Nada foi feito pela segunda vez. Um token, segredo ou link só é mostrado uma vez: se você não o copiou, crie outro e remova o antigo.
problem-form-already-sent-retry = Continuar
problem-signed-out-retry = Entrar
problem-wrong-method-title = Este endereço não pode ser aberto assim
problem-wrong-method = Nada foi alterado. Recomece a partir de uma das páginas.
problem-bad-address-title = Não foi possível ler este endereço
problem-bad-address = Parte dele está faltando ou danificada. Se você o recebeu de alguém, copie-o inteiro e tente de novo.
problem-unfit-password-title = Escolha outra senha
problem-unfit-password = A senha deve ter uma linha, com 8 a 1.024 caracteres.
problem-dead-link-title = Este link não funciona mais
problem-dead-link = Ele expirou ou já foi usado. Peça um novo ao administrador.
problem-stale-sign-in-title = Esta tentativa expirou
problem-stale-sign-in = Volte para onde você começou e tente novamente neste navegador.
problem-provider-declined-title = Você não entrou
problem-provider-declined = A entrada foi cancelada ou recusada. Volte para onde você começou para tentar novamente.
problem-provider-failed-title = Não é possível entrar agora
problem-provider-failed = O serviço de login não deu uma resposta válida. Se isso continuar, avise o administrador.
problem-not-admitted-title = Esta conta não tem acesso
problem-not-admitted = Você não pode usar { $product } com esta conta. Peça acesso ao administrador.
refused-account = Você entrou como { $email }.
refused-not-allowed = Esta conta não é de uma organização ou de um grupo que pode usar { $product }. Se for a conta certa, peça acesso ao administrador.
refused-claim-missing = O provedor de login não confirmou o e-mail ou os grupos desta conta. Se for a conta certa, avise o administrador.
refused-disabled = Esta conta foi desativada. O administrador pode reativá-la.
refused-back = Voltar para o login
problem-no-workspace-title = Você precisa de um espaço de trabalho
problem-no-workspace = Você não está em um espaço de trabalho que possa ser usado aqui. Peça ao administrador para incluir você em um.
problem-unknown-client-title = Este aplicativo não é conhecido aqui
problem-unknown-client = Remova { $product } do aplicativo que trouxe você até aqui e adicione novamente.
problem-file-gone-title = Este arquivo não está disponível
problem-file-gone = O link expirou ou é de outra pessoa. Peça ao seu assistente que busque o arquivo de novo.
problem-unknown-redirect-title = Este pedido não é seguro
problem-unknown-redirect = O aplicativo quer levar você a um endereço que não registrou, por isso nada foi compartilhado com ele.
problem-client-unreachable-title = Não foi possível verificar este aplicativo
problem-client-unreachable = { $product } não conseguiu acessar o site do aplicativo para saber quem ele é, então nada foi compartilhado. Se isso continuar, avise o administrador: o servidor pode estar sem acesso à internet.
problem-unfit-request-title = Este pedido não pode ser usado
problem-unfit-request = Nada foi compartilhado com o aplicativo. Quem o desenvolve precisará desta informação:
problem-bad-form-title = Não foi possível ler o envio
problem-bad-form = Volte, recarregue a página e tente novamente.
problem-forbidden-title = Você não pode fazer isso
problem-forbidden = Peça acesso ao administrador.
problem-not-found-title = Esta página não existe
problem-not-found = Confira o endereço.
problem-unavailable-title = Algo deu errado por aqui
problem-unavailable = { $product } não consegue responder agora. Tente novamente em instantes.

## Sua conta

nav-account = Conta
account-title = Sua conta
account-change-password = Alterar senha
account-current-password = Senha atual
account-password-effect = Seus outros navegadores serão desconectados. Assistentes e tokens continuam funcionando.
account-no-password = Você entra por outro serviço, então altere sua senha lá.
account-sessions = Onde você está conectado
account-browser-on = { $browser } em { $system }
account-unknown-browser = Um navegador
account-this-browser = Este navegador
account-end-session = Encerrar sessão
account-end-sessions = Encerrar todas as outras sessões
account-app-sessions = Estas sessões terminam quando você sai do aplicativo pelo qual entrou.

## O que um formulário fez. Cada linha pode usar { $name }.

done-disconnect = { $name } foi desconectado.
done-revoke = O token “{ $name }” foi revogado.
done-unlink = Sua conta de { $name } foi removida.
done-already = { $name }: isto já tinha sido encerrado, e nada foi alterado.
done-password = Sua senha foi alterada, e seus outros navegadores foram desconectados.
done-session = A sessão de { $name } foi encerrada.
done-sessions = Seus outros navegadores foram desconectados.

## Por que uma chamada foi recusada ou falhou, e a saída

reason-unknown-tool = Não existe essa ferramenta para esta conta.
reason-role = Esta ferramenta exige a função { $role }.
reason-endpoint = Esta ferramenta não é oferecida no endereço usado.
reason-caller-rule = Uma regra impede esta conta de usar esta ferramenta.
reason-rule = Uma regra não permite esta chamada.
reason-read-only = O token ou a conexão é somente leitura.
reason-scope = O token ou a conexão não recebeu “{ $scopes }”.
reason-fact = A ferramenta precisa de um dado que falta nesta conta: { $fact }.
reason-not-read-only = Foi pedida uma alteração onde só é permitido ler.
reason-arguments = Os dados enviados não foram compreendidos.
reason-budget = A cota destas chamadas se esgotou.
reason-awaits-review = Esta ferramenta é nova ou mudou, e ainda não foi revisada.
reason-rate-limited = Solicitações demais em pouco tempo. Recusadas neste minuto: { $count }.
reason-approval-pending = Ela ficou retida à espera da aprovação de uma pessoa.
reason-approval-denied = Uma pessoa negou esta chamada.
reason-approval-unavailable = Ela exige aprovação, e não foi possível pedir a ninguém.
reason-unlinked = O serviço exige uma conta que não está vinculada.
reason-credential = { $product } não conseguiu uma credencial para o serviço.
reason-result-gone = O resultado guardado expirou.
reason-store = { $product } não conseguiu acessar seu armazenamento.
reason-busy = Havia chamadas demais em andamento.
reason-unreachable = Não foi possível alcançar o serviço.
reason-tls = Não foi possível fazer uma conexão segura com o serviço.
reason-timeout = O serviço não respondeu a tempo.
reason-broken = A conexão com o serviço caiu.
reason-too-large = A resposta do serviço era grande demais.
reason-unreadable = Não foi possível ler a resposta do serviço, ou mostrá-la com segurança.
reason-api-unauthorized = O serviço não aceitou a credencial ({ $status }).
reason-api-forbidden = O serviço não permite isso ({ $status }).
reason-api-not-found = O serviço não encontrou o que foi pedido ({ $status }).
reason-api-busy = O serviço está recebendo pedidos demais ({ $status }).
reason-api-refused = O serviço rejeitou o pedido ({ $status }).
reason-api-failed = O serviço teve um erro interno ({ $status }).
reason-tool-error = A ferramenta informou um erro.
reason-script-error = O script terminou com um erro.
reason-script-limit = O script passou de um dos seus limites.
reason-script-crashed = Não foi possível executar o script até o fim.
reason-script-gone = O script não pode mais ser retomado.
reason-revoked = O acesso foi retirado enquanto o script era executado.
reason-cancelled = O assistente parou de esperar.
advice-refresh = Peça ao assistente que recarregue as ferramentas ou peça acesso ao administrador.
advice-ask = Se você precisa disso, fale com o administrador.
advice-rule = Mude o pedido ou pergunte ao administrador sobre a regra.
advice-reconnect = Conecte de novo ou crie outro token, com mais acesso.
advice-correct = Peça ao assistente que confira os dados e tente de novo.
advice-later = Tente de novo mais tarde.
advice-approve = Quando ela for permitida, peça ao assistente que continue.
advice-denied = Se foi um engano, peça de novo quando a negação expirar.
advice-tell = Tente de novo mais tarde e avise o administrador se continuar.
advice-link = Vincule sua conta, se o serviço exigir uma; senão, avise o administrador.
advice-repeat = Peça ao assistente que o busque de novo.
advice-narrow = Peça menos de cada vez.
advice-check = A alteração pode ter sido feita; confira antes de repeti-la.
